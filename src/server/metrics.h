// Prometheus' text format.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "server/http/message.h"

namespace detector::server {

struct Metric {
  const char* name;
  const char* type;
  const char* help;
};

class Labels {
 public:
  /// `value` may be any bytes.
  Labels with(const char* name, std::string_view value) const;
  const std::string& text() const { return text_; }

 private:
  std::string text_;
};

/// Samples in any order. It belongs to one thread at a time.
class Metrics {
 public:
  /// Adds to the sample, which starts at 0.
  void add(const Metric& metric, const Labels& labels, double value);
  /// To a histogram of durations.
  void observe(const Metric& metric, const Labels& labels, double seconds);

  /// With the build's version and the process's memory.
  Reply reply() const;

 private:
  struct Histogram {
    std::map<double, double> counts;  // By the upper bound of their bucket.
    double sum = 0;
  };
  struct Family {
    Metric metric{};
    std::map<std::string, double> samples;  // By labels.
    std::map<std::string, Histogram> histograms;
  };

  Family& family(const Metric& metric);

  std::map<std::string, Family> families_;
};

}  // namespace detector::server
