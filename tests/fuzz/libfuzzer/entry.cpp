// libFuzzer's way in. FUZZ_TARGET chooses the parser, and its seeds are written to the folder FUZZ_CORPUS.
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>

#include "base/files.h"
#include "base/text.h"
#include "detector/error.h"
#include "fuzz/targets.h"

namespace {

const detector::fuzz::Target* chosen = nullptr;

}  // namespace

extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  const char* name = std::getenv("FUZZ_TARGET");
  const char* corpus = std::getenv("FUZZ_CORPUS");
  for (const detector::fuzz::Target& target : detector::fuzz::targets()) {
    if (name == nullptr || target.name != name) continue;
    chosen = &target;
    for (std::size_t i = 0; corpus != nullptr && i < target.seeds.size(); ++i) {
      detector::write_file(detector::concat(corpus, "/seed-", i), target.seeds[i]);
    }
    return 0;
  }
  std::fputs("set FUZZ_TARGET to one of the names in tests/fuzz/targets.cpp\n", stderr);
  std::_Exit(2);
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    chosen->parse({reinterpret_cast<const char*>(data), size});
  } catch (const detector::Error&) {  // A refusal is a right answer.
  }
  return 0;
}
