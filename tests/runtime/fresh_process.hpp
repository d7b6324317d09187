#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <functional>
#include <map>

namespace shoal::runtime {

/// Runs checks in a new process, for what is settled once in each. The test's code before this call runs there too.
inline void in_fresh_process(const std::map<std::string, std::string>& variables, const std::function<void()>& checks,
                             const std::string& expected_on_stderr = "") {
  testing::FLAGS_gtest_death_test_style = "threadsafe";
  const auto child = [&] {
    for (const auto& [name, value] : variables) ::setenv(name.c_str(), value.c_str(), 1);
    checks();
    const testing::TestResult& result = *testing::UnitTest::GetInstance()->current_test_info()->result();
    for (int part = 0; part < result.total_part_count(); ++part) std::cerr << result.GetTestPartResult(part);
    std::exit(result.Failed() ? 1 : 0);
  };
  EXPECT_EXIT(child(), testing::ExitedWithCode(0), expected_on_stderr);
}

/// An empty folder with an awkward name, which a test shares with its fresh processes.
class TestFolder : public std::filesystem::path {
 public:
  TestFolder() : owner_(std::getenv(variable) == nullptr) {
    if (owner_) {
      std::string name = testing::TempDir() + "shoal 'a\" $b,;-XXXXXX";
      ::setenv(variable, ::mkdtemp(name.data()), 1);
    }
    assign(std::getenv(variable));
  }
  ~TestFolder() {
    if (!owner_) return;
    std::filesystem::remove_all(*this);
    ::unsetenv(variable);
  }

  /// False in a fresh process, which must leave the folder as it finds it.
  [[nodiscard]] bool is_owner() const { return owner_; }

 private:
  static constexpr const char* variable = "SHOAL_TEST_FOLDER";
  bool owner_;
};

}  // namespace shoal::runtime
