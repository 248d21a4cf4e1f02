// The class of a tracked object.
#pragma once

#include <map>

#include "detector/types.h"

namespace detector {

/// The class that an object has had most, weighted by score. It keeps its class in a tie.
class ClassVotes {
 public:
  explicit ClassVotes(const Detection& first) : leader_(first.class_id) { add(first); }

  void add(const Detection& seen) {
    const double sum = sums_[seen.class_id] += seen.confidence;
    if (sum > sums_[leader_]) leader_ = seen.class_id;
  }

  int leader() const { return leader_; }

 private:
  int leader_;
  std::map<int, double> sums_;
};

}  // namespace detector
