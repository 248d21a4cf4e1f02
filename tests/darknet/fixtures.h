// Small networks and a log to test them with.
#pragma once

#include <string>
#include <vector>

#include "darknet/network.h"
#include "darknet/outline.h"
#include "support/support.h"

namespace detector::darknet {

/// Keeps what is logged, a line each.
struct Log {
  std::string text;
  LogSink sink() {
    return [this](Severity, const std::string& line) { text += line + "\n"; };
  }
  /// An empty `part` asks for an empty log.
  ::testing::AssertionResult holds(const std::string& part) const {
    if (part.empty() && !text.empty()) return ::testing::AssertionFailure() << "unexpected: " << text;
    return test::mentions(text, {part});
  }
};

/// Four lines, so the layers start on line 5.
std::string net(int channels, int height, int width);

/// As the file "test.cfg".
Outline outline_of(const std::string& cfg, Log& log);

/// With the header of current files.
std::string weights_bytes(const std::vector<float>& values);

Network load(const std::string& cfg, const std::string& weights, const LoadOptions& options = {});

/// All but the weights: each node, layer and head on a line.
std::string structure_of(const Network& network);

/// Lowers with weights of zero that take no memory, and checks each layer against its outline.
Network lower_checked(const Outline& outline);

}  // namespace detector::darknet
