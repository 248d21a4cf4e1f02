// What all test suites share.
#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <initializer_list>
#include <string>
#include <string_view>

namespace detector::test {

/// A fresh folder that is removed with the object.
class TempFolder {
 public:
  TempFolder();
  TempFolder(const TempFolder&) = delete;
  TempFolder& operator=(const TempFolder&) = delete;
  ~TempFolder();

  const std::string& path() const { return path_; }
  std::string path(const std::string& name) const { return path_ + "/" + name; }
  /// Writes the file, and any folders that it needs. Returns its path.
  std::string write(const std::string& name, std::string_view bytes) const;

 private:
  std::string path_;
};

std::string source_path(const std::string& relative);

/// In the optional folder of reference data beside the checkout.
std::string shared_path(const std::string& relative);
bool have_shared_data();

#define SKIP_WITHOUT_SHARED_DATA() \
  if (!::detector::test::have_shared_data()) GTEST_SKIP() << "../shared is absent"

/// The message of the Error that `action` throws, or "(no error)".
std::string error_of(const std::function<void()>& action);

/// For EXPECT_TRUE: whether the text holds each of the parts.
::testing::AssertionResult mentions(const std::string& text, std::initializer_list<std::string> parts);

}  // namespace detector::test
