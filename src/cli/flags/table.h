// What the parts of the table of flags share.
#pragma once

#include <initializer_list>
#include <limits>
#include <string>
#include <utility>
#include <vector>

#include "base/text.h"
#include "cli/flags.h"

namespace detector::cli {

using A = Arguments;
using V = const FlagValue&;

constexpr CommandSet kTest = only(Command::test);
constexpr CommandSet kDemo = only(Command::demo);
constexpr CommandSet kServe = only(Command::serve);
constexpr CommandSet kMap = only(Command::map);
constexpr CommandSet kValid = only(Command::valid);
constexpr CommandSet kAnchors = only(Command::calc_anchors);
constexpr CommandSet kBench = only(Command::bench);
constexpr CommandSet kDump = only(Command::dump);
constexpr CommandSet kExport = only(Command::export_onnx);
constexpr CommandSet kPictures = kTest | kDemo | kServe | kMap | kValid | only(Command::recall) | kDump;
constexpr CommandSet kTiling = kTest | kDemo | kServe | kMap | kValid;
constexpr CommandSet kModel = kPictures | kBench;
constexpr CommandSet kDevice = kModel | only(Command::selftest);
constexpr CommandSet kEvery = ~0U;
constexpr CommandSet kNone = 0;

constexpr FlagOrigin kDarknet = FlagOrigin::darknet;
constexpr FlagOrigin kOwn = FlagOrigin::own;
constexpr FlagOrigin kAbsent = FlagOrigin::absent;

constexpr int kAnyCount = std::numeric_limits<int>::max();

template <bool Arguments::*Member>
void turn_on(Draft& draft, const FlagValue& /*value*/) {
  draft.*Member = true;
}

template <std::string Arguments::*Member>
void set_text(Draft& draft, const FlagValue& value) {
  draft.*Member = value.text;
}

template <int Arguments::*Member, int Low, int High>
void set_integer(Draft& draft, const FlagValue& value) {
  draft.*Member = value.integer(Low, High);
}

template <class Value, class Choices = std::initializer_list<std::pair<const char*, Value>>>
Value choice_of(const FlagValue& value, const Choices& choices, const std::string& expected) {
  for (const auto& [name, meaning] : choices) {
    if (lower_case(value.text) == name) return meaning;
  }
  value.reject(expected);
}

std::vector<Flag> drawing_flags();
std::vector<Flag> port_flags();

}  // namespace detector::cli
