#include <detector/detector.h>

#include <cstdio>

int main(int argc, char** argv) try {
  if (argc != 5) throw detector::Error("wrong arguments", "give CFG WEIGHTS NAMES IMAGE");
  const detector::Model model({argv[1], argv[2], argv[3]});
  detector::Context context(model);
  for (const detector::Detection& found : context.detect(detector::load_image(argv[4]).view()))
    std::printf("%s: %.0f%%\n", model.info().names[found.class_id].c_str(), found.confidence * 100);
} catch (const detector::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
