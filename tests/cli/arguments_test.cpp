#include "cli/arguments.h"

#include "base/files.h"
#include "base/limits.h"
#include "cli/flags.h"
#include "cli/workshop.h"

namespace detector::cli {
namespace {

using test::mentions;
using test::Words;

Arguments parse(const std::string& line) { return parse_arguments(test::words_of(line)); }

TEST(Arguments, TellsFilesApart) {
  const struct {
    const char* why;
    const char* line;
    Words expected;  // DATA, CFG, WEIGHTS, then the inputs.
  } cases[] = {
      {"as typed for Darknet", "detector test c.data y.cfg y.weights a.jpg", {"c.data", "y.cfg", "y.weights", "a.jpg"}},
      {"any order and case", "test a.jpg Y.WEIGHTS c.names y.Cfg", {"c.names", "y.Cfg", "Y.WEIGHTS", "a.jpg"}},
      {"flags anywhere", "-thresh .5 test y.cfg --out r.json y.weights l.txt", {"", "y.cfg", "y.weights", "l.txt"}},
      {"odd names, by their place",
       "test classes.txt y.cfg y.backup a.jpg",
       {"classes.txt", "y.cfg", "y.backup", "a.jpg"}},
      {"a picture is never DATA", "test a.jpg y.cfg y.weights", {"", "y.cfg", "y.weights", "a.jpg"}},
      {"a name with a dash", "test y.cfg y.weights -- -a.jpg", {"", "y.cfg", "y.weights", "-a.jpg"}},
      {"ONNX in any case", "test Y.Onnx photo.raw c.names", {"c.names", "Y.Onnx", "", "photo.raw"}},
      {"ONNX by -model", "demo -model y.onnx c.data 0", {"c.data", "y.onnx", "", "0"}},
      {"odd names before ONNX", "test classes.txt y.onnx a.jpg", {"classes.txt", "y.onnx", "", "a.jpg"}},
      {"the only input before ONNX", "test l.txt y.onnx", {"", "y.onnx", "", "l.txt"}},
      {"ONNX has its own names", "detect y.onnx a.jpg", {"", "y.onnx", "", "a.jpg"}},
      {"-layers as a switch", "bench -layers y.cfg y.weights", {"", "y.cfg", "y.weights"}},
  };
  for (const auto& c : cases) {
    const Arguments arguments = parse(c.line);
    Words found = {arguments.files.names, arguments.files.cfg, arguments.files.weights};
    found.insert(found.end(), arguments.inputs.begin(), arguments.inputs.end());
    EXPECT_EQ(found, c.expected) << c.why;
  }
}

TEST(Arguments, ReadsValues) {
  const Arguments a = parse(
      "test y.cfg y.weights --thresh=0.5 -nms 0.3 -size 608x352 -device CUDA -i 2 -precision FP16 -threads 3 -isa avx2 "
      "-workspace_mb 8 -letter_box -allow_extra_weights -classes dog,7");
  EXPECT_EQ(a.detect.threshold, 0.5F);
  EXPECT_EQ(a.detect.nms, 0.3F);
  EXPECT_EQ(std::pair(a.model.width, a.model.height), std::pair(608, 352));
  EXPECT_EQ(a.model.device, "cuda:2");
  EXPECT_EQ(a.model.precision, Precision::fp16);
  EXPECT_EQ(std::tuple(a.model.threads, a.model.isa, a.model.workspace_mb), std::tuple(3, "avx2", 8));
  EXPECT_TRUE(a.model.letterbox && a.model.allow_extra_weights);
  EXPECT_EQ(a.classes, (Words{"dog", "7"}));
  EXPECT_EQ(a.model.kernels, KernelChoice::automatic);
  EXPECT_EQ(parse("selftest -kernels Own").model.kernels, KernelChoice::own);
  EXPECT_EQ(parse("bench y.onnx -kernels fastest").model.kernels, KernelChoice::fastest);
  EXPECT_EQ(parse("demo y.onnx -kernels library").model.kernels, KernelChoice::library);
  EXPECT_EQ(parse("dump y.cfg y.weights a.jpg -layers -1,3 -out d").model.output_layers, (std::vector{-1, 3}));
  EXPECT_EQ(parse("test y.cfg y.weights -size 320").model.height, 320);
  EXPECT_EQ(parse("test y.cfg y.weights -i 0").model.device, "auto");
  EXPECT_EQ(parse("-nogpu test y.cfg y.weights").model.device, "cpu");
  EXPECT_EQ(parse("detect y.cfg y.weights").detect.threshold, 0.24F);
  EXPECT_EQ(parse("valid c.data y.cfg y.weights").detect.nms, 0.6F);
}

TEST(Arguments, LeavesToAnOnnxModelWhatNoFlagSays) {
  for (const char* line : {"detect y.onnx", "valid c.data y.onnx"}) {
    const Arguments a = parse(line);
    EXPECT_EQ(std::pair(a.detect.threshold, a.detect.nms), std::pair(kModelDefault, kModelDefault)) << line;
    EXPECT_FALSE(a.model.task || a.model.fit || a.model.bgr || a.model.pixel_range || a.detect.max_boxes) << line;
  }
  const Arguments a = parse("test y.onnx -task Pose -fit top_left -channel_order BGR -pixel_range 255 -max_boxes 7");
  EXPECT_EQ(std::tuple(a.model.task, a.model.fit, a.model.bgr), std::tuple(Task::pose, Fit::top_left, true));
  EXPECT_EQ(std::tuple(a.model.pixel_range, a.detect.max_boxes), std::tuple(255.0F, 7));
  EXPECT_EQ(parse("test y.onnx -fit center").model.fit, Fit::centre);
}

TEST(Arguments, ReadsTheFlagsOfCamerasAndArchives) {
  const Arguments plain = parse("demo y.cfg y.weights");
  EXPECT_EQ(std::tuple(plain.ports.json_port, plain.ports.mjpeg_port, plain.ports.bind),
            std::tuple(-1, -1, "127.0.0.1"));
  EXPECT_FALSE(plain.track || plain.tile);
  const Arguments a = parse(
      "demo y.cfg y.weights -json_port 8070 -mjpeg_port 8090 -bind [::1] -stall_sec 2.5 -reconnects 0 -workers 3 "
      "-count_line 0,.5,1,.5 -count_line .5,0,.5,1 -count_zone 0,0,1,0,1,1 -tile_size 640 -device OpenCL -i 1");
  EXPECT_EQ(std::tuple(a.ports.json_port, a.ports.mjpeg_port, a.ports.bind), std::tuple(8070, 8090, "::1"));
  EXPECT_EQ(std::tuple(a.stall_sec, a.reconnects, a.workers), std::tuple(2.5, 0, 3));
  ASSERT_EQ(a.count_lines.size(), 2U);
  const NamedLine& upright = a.count_lines[1];
  EXPECT_EQ(std::tuple(upright.from.x, upright.from.y, upright.to.x, upright.to.y), std::tuple(0.5F, 0, 0.5F, 1));
  EXPECT_EQ(a.count_zones.at(0).corners.size(), 3U);
  EXPECT_EQ(std::tuple(a.track, a.tile, a.tile_size), std::tuple(true, true, 640));
  EXPECT_EQ(a.model.device, "opencl:1");
  EXPECT_TRUE(parse("map c.data y.cfg y.weights -tile_overlap 0.25").tile);
}

TEST(Arguments, ExplainsMistakes) {
  const std::pair<const char*, const char*> cases[] = {
      {"tset y.cfg y.weights", "did you mean test?"},
      {"y.cfg y.weights a.jpg", "put a command before the files"},
      {"test y.cfg y.weights -tresh 0.5", "did you mean -thresh?"},
      {"test y.cfg y.weights --threshold 0.5", "did you mean -thresh?"},
      {"test y.cfg y.weights -dont-show", "did you mean -dont_show?"},
      {"test y.cfg y.weights \u2013thresh 0.5", "long dash"},
      {"test y.cfg y.weights -thresh", "needs a value"},
      {"test y.cfg y.weights -out -dont_show", "needs a value"},
      {"test y.cfg y.weights -thresh 25", "from 0 to 1"},
      {"test y.cfg y.weights -thresh 0,5", "from 0 to 1"},
      {"test y.cfg y.weights -thresh nan", "from 0 to 1"},
      {"test y.cfg y.weights -threads 99999999999", "whole number"},
      {"test y.cfg y.weights -size 8193x32", "8192"},
      {"test y.cfg y.weights -device gpu", "cuda:N"},
      {"test y.cfg y.weights -kernels cudnn", "library, own or fastest"},
      {"test y.cfg y.weights -device cuda:1 -i 0", "contradicts"},
      {"test y.cfg y.weights -ext_output=0", "takes no value"},
      {"test y.cfg y.weights -coco", "test has no flag -coco"},
      {"demo y.cfg y.weights -http_post_host h", "-http_post_host is not part of this program"},
      {"demo y.cfg y.weights -json_port 65536", "to 65535"},
      {"demo y.cfg y.weights -json_port 8070 -mjpeg_port 8070", "different numbers"},
      {"demo y.cfg y.weights -bind 127.0.0.1:8070", "without a port"},
      {"demo y.cfg y.weights -stall_sec 0", "from 0.1"},
      {"demo y.cfg y.weights -count_line 0,360,1280,360", "fractions of the picture"},
      {"demo y.cfg y.weights -count_line 0,0.5,1", "two different points"},
      {"demo y.cfg y.weights -count_line 1,1,1,1", "two different points"},
      {"demo y.cfg y.weights -count_zone 0,0,1,1", "three corners"},
      {"demo y.cfg y.weights -count_zone 0,0,0.5,0.5,1,1", "around an area"},
      {"demo y.cfg y.weights -count_zone 0,0,1,0,1,1,0", "three corners"},
      {"test y.cfg y.weights -tile_size 8", "from 32"},
      {"test y.cfg y.weights -tile_size 640x480", "the longer side"},
      {"test y.cfg y.weights -tile_overlap 20", "from 0 to 0.9"},
      {"test y.cfg y.weights -workers 0", "from 1 to"},
      {"test y.cfg y.weights photos -resume", "needs -out FILE"},
      {"test y.cfg y.weights -device opencl:1 -i 0", "contradicts"},
      {"demo y.cfg y.weights -out drawn.mp4", "-out_filename"},
      {"test y.cfg a.jpg", "needs the .weights file"},
      {"test y.onnx y.weights", "has its own weights"},
      {"test y.onnx -model yolov4", "either -model or y.onnx"},
      {"test y.onnx -task classify", "detect, segment, pose or obb"},
      {"test y.onnx -fit crop", "stretch, centre or top_left"},
      {"test y.onnx -letter_box -fit stretch", "-letter_box contradicts -fit stretch"},
      {"test y.onnx -conf 0.5", "did you mean -thresh?"},
      {"map c.data y.onnx --iou=0.5", "did you mean -nms?"},
      {"test y.onnx -imgsz 320", "did you mean -size?"},
      {"test y.onnx -max_det 5", "did you mean -max_boxes?"},
      {"test y.onnx -pixel_range 0", "from 0.001"},
      {"test a.cfg b.cfg y.weights", "same kind"},
      {"map c.names y.cfg y.weights", "needs a .data file"},
      {"map c.data y.cfg y.weights -points 1", "11 or 101"},
      {"calc_anchors c.data -width 416", "-height"},
      {"dump y.cfg y.weights a.jpg -out d", "-layers a,b"},
      {"bench y.cfg y.weights -batch 1,0", "from 1 to 1024"},
  };
  for (const auto& [line, message] : cases) {
    try {
      parse(line);
      ADD_FAILURE() << "accepted: " << line;
    } catch (const UsageError& error) {
      EXPECT_TRUE(mentions(error.what(), {message}));
    }
  }
}

TEST(Arguments, TheManualNamesEveryFlag) {
  const std::string manual = read_file(test::source_path("docs/commands.md"), kMaxTextFileBytes);
  for (const Flag& flag : all_flags()) {
    const std::string name = "-" + std::string(flag.name);
    EXPECT_TRUE(manual.find(name + "`") != std::string::npos || manual.find(name + " ") != std::string::npos) << name;
  }
}

}  // namespace
}  // namespace detector::cli
