// The main function of every suite. Unlike GoogleTest's own, it lets nothing that did not run pass for a success.
#include <gtest/gtest.h>

#include <iostream>

namespace {

constexpr int kSkippedStatus = 77;

// Prints each skip in the form that list_skips.py reads, even under --gtest_brief.
class SkipReporter : public testing::EmptyTestEventListener {
 public:
  bool ran() const { return ran_; }

 private:
  void OnTestProgramEnd(const testing::UnitTest& /*tests*/) override { ran_ = true; }

  void OnTestEnd(const testing::TestInfo& test) override {
    const testing::TestResult& result = *test.result();
    for (int i = 0; i < result.total_part_count(); ++i) {
      const testing::TestPartResult& part = result.GetTestPartResult(i);
      if (!part.skipped()) continue;
      std::cout << "skipped: " << test.test_suite_name() << "." << test.name() << ": " << part.message() << std::endl;
    }
  }

  bool ran_ = false;  ///< It stays false under --help and --gtest_list_tests.
};

}  // namespace

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  testing::UnitTest& tests = *testing::UnitTest::GetInstance();
  auto* reporter = new SkipReporter;  // GoogleTest owns it.
  tests.listeners().Append(reporter);
  const int status = RUN_ALL_TESTS();
  if (status != 0 || !reporter->ran()) return status;
  if (tests.test_to_run_count() == 0) {
    std::cerr << "error: no test matches the filter; --gtest_list_tests names them" << std::endl;
    return 1;
  }
  return tests.successful_test_count() == 0 ? kSkippedStatus : 0;
}
