// The pictures with the most errors, in memory that does not grow with the number of pictures.
#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "vision/confusion.h"

namespace detector::io {

struct JudgedPicture {
  std::size_t index = 0;  ///< Its place in the data set.
  std::string path;
  int width = 0;
  int height = 0;
  std::vector<Judgement> judgements;
};

/// A class and a kind of error, which is the number of a Verdict. Either may be kAny.
using ErrorGroup = std::pair<int, int>;
constexpr int kAny = -1;

inline ErrorGroup group_of(const Judgement& judgement) {
  return {judgement.class_id(), static_cast<int>(judgement.verdict)};
}

/// Ranks the pictures by their number of errors: of each class and kind, of each kind, and in all. The more rankings
/// there are, the shorter each is, but none is empty.
class WorstPictures {
 public:
  struct Entry {
    std::size_t errors = 0;
    float scores = 0;  ///< Their sum. Of two pictures with as many errors, the worse is the one with the surer boxes.
    std::shared_ptr<const JudgedPicture> picture;
  };
  struct Ranking {
    std::size_t errors = 0;  ///< In all pictures.
    std::vector<Entry> worst;
  };

  void add(JudgedPicture picture);

  const std::map<ErrorGroup, Ranking>& rankings() const { return rankings_; }
  std::size_t pictures() const { return pictures_; }

 private:
  std::size_t depth() const;

  std::map<ErrorGroup, Ranking> rankings_;
  std::size_t pictures_ = 0;
};

}  // namespace detector::io
