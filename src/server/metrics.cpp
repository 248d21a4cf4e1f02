#include "server/metrics.h"

#include <unistd.h>

#include <cmath>
#include <fstream>

#include "base/format.h"
#include "base/text.h"
#include "base/utf8.h"
#include "detector/system.h"

namespace detector::server {
namespace {

constexpr double kBucketSeconds[] = {0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, HUGE_VAL};

std::string sample(const std::string& name, const std::string& labels, double value) {
  return name + (labels.empty() ? "" : "{" + labels + "}") + format(" %.15g\n", value);
}

double resident_bytes() {
  double pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  return pages * static_cast<double>(sysconf(_SC_PAGESIZE));
}

}  // namespace

Labels Labels::with(const char* name, std::string_view value) const {
  Labels more = *this;
  more.text_.append(text_.empty() ? "" : ",").append(name).append("=\"");
  while (!value.empty()) {
    const std::string_view rest = value;
    const char32_t code = take_code_point(value);
    if (code == '\\' || code == '"') more.text_ += '\\';
    more.text_ += code == kReplacementCharacter ? "\uFFFD"
                  : code == '\n'                ? "\\n"
                                                : rest.substr(0, rest.size() - value.size());
  }
  more.text_ += '"';
  return more;
}

Metrics::Family& Metrics::family(const Metric& metric) {
  return families_.try_emplace(metric.name, Family{metric}).first->second;
}

void Metrics::add(const Metric& metric, const Labels& labels, double value) {
  family(metric).samples[labels.text()] += value;
}

void Metrics::observe(const Metric& metric, const Labels& labels, double seconds) {
  Histogram& histogram = family(metric).histograms[labels.text()];
  for (const double bound : kBucketSeconds) histogram.counts[bound] += seconds <= bound ? 1 : 0;
  histogram.sum += seconds;
}

Reply Metrics::reply() const {
  Metrics all = *this;
  all.add({"detector_build_info", "gauge", "The version, as a label."}, Labels().with("version", build_info().version),
          1);
  all.add({"process_resident_memory_bytes", "gauge", "Resident memory size in bytes."}, {}, resident_bytes());
  std::string text;
  for (const auto& [name, each] : all.families_) {
    text += concat("# HELP ", name, " ", each.metric.help, "\n# TYPE ", name, " ", each.metric.type, "\n");
    for (const auto& [labels, value] : each.samples) text += sample(name, labels, value);
    for (const auto& [labels, histogram] : each.histograms) {
      for (const auto& [bound, count] : histogram.counts) {
        const std::string le = std::isinf(bound) ? "+Inf" : format("%g", bound);
        text += sample(name + "_bucket", concat(labels, labels.empty() ? "" : ",", "le=\"", le, "\""), count);
      }
      text += sample(name + "_sum", labels, histogram.sum);
      text += sample(name + "_count", labels, histogram.counts.at(HUGE_VAL));
    }
  }
  return {200, "text/plain; version=0.0.4; charset=utf-8", text};
}

}  // namespace detector::server
