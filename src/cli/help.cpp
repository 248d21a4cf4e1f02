#include "cli/help.h"

#include <iterator>
#include <string_view>

#include "base/text.h"
#include "build_config.h"
#include "cli/console.h"
#include "cli/flags.h"
#include "detector/system.h"

namespace detector::cli {
namespace {

constexpr HelpPage kPages[] = {
    {Command::test, "Find objects in pictures", "[DATA] [MODEL] [PICTURE | FOLDER | 'PATTERN' | LIST.txt]...",
     "Prints the boxes and draws them in predictions.jpg. Without an input it reads paths from stdin.\n"
     "In a pattern, ** stands for any number of folders.\n"
     "`detector detect` is the same, but gives a Darknet model the names of cfg/coco.data and a threshold of 0.24.",
     "  detector test photo.jpg\n"
     "  detector test yolo11n.onnx photos -out boxes.csv -out_dir drawn -save_crops\n"
     "  detector test yolo11n.onnx photos -export_labels coco -out_dir to-correct\n"
     "  detector test -model yolov4 'archive/**/*.jpg' -out boxes.jsonl -resume > /dev/null\n"
     "  detector test cfg/coco.data cfg/yolov4.cfg yolov4.weights -ext_output -dont_show < list.txt\n"},
    {Command::demo, "Find objects in a video, a stream or a camera", "[DATA] [MODEL] [VIDEO | URL]...",
     "Without an input it opens a camera.",
     "  detector demo video.mp4 -benchmark\n"
     "  detector demo yolo11n-seg.onnx road.mp4 -out_filename drawn.mp4\n"
     "  detector demo rtsp://camera/stream -classes car -count_line 0,0.5,1,0.5 -mjpeg_port 8090\n"
     "  detector demo road.mp4 -thresh 0.3,person=0.5 -count_line gate=0,0.5,1,0.5 -events events.csv\n"
     "  detector demo -config site.yaml -quiet\n"
     "  detector demo cfg/coco.data cfg/yolov4.cfg yolov4.weights road.mp4 -out_filename drawn.mp4\n"},
    {Command::serve, "Find objects in pictures that come over HTTP", "[[NAME=][DATA] MODEL]...",
     "Answers POST /detect and the routes of DeepStack and CodeProject.AI, and prints its URL on stderr.\n"
     "A request chooses a model by its NAME, which is otherwise its file's; the first is the default.\n"
     "The flags for boxes are the defaults of requests. DETECTOR_API_KEY may hold the key that clients must give.",
     "  detector serve\n"
     "  detector serve yolo11n.onnx plates=best.onnx -port 8080\n"
     "  detector serve -model yolox-s -bind 0.0.0.0 -api_key_file key.txt\n"},
    {Command::map, "Measure accuracy on labelled pictures", "[DATA] [MODEL] [PICTURE | FOLDER | LIST.txt]...",
     "The data set is a .data file, a data.yaml, a COCO .json file, or a folder with labels of any of these or of "
     "VOC.\n"
     "Uses its validation split, unless pictures or a -split are named. -thresh affects only the counts, not the mAP.\n"
     "The model's classes are matched to the data set's by name, so a COCO model can be scored on VOC.",
     "  detector map data.yaml best.onnx -out_dir report\n"
     "  detector map annotations/instances_val2017.json yolo11n.onnx -coco\n"
     "  detector map VOC2007 yolo11n.onnx -split test -points 11\n"
     "  detector map obj.data yolo-obj.cfg yolo-obj.weights\n"},
    {Command::valid, "Write result files for VOC or COCO scoring", "[DATA] [MODEL] [PICTURE | FOLDER | LIST.txt]...",
     "Takes a data set as `map` does. A COCO file gets results with its own ids, and others get VOC's format.\n"
     "The `results` and `eval` keys of a .data file choose another folder than results/, and the format.",
     "  detector valid annotations/instances_val2017.json yolo11n.onnx\n"
     "  detector valid cfg/coco.data cfg/yolov4.cfg yolov4.weights val2017 -out yolov4_results\n"},
    {Command::recall, "Count the labelled objects that any box covers",
     "[DATA] [MODEL] [PICTURE | FOLDER | LIST.txt]...",
     "Takes a data set as `map` does, and ignores classes. Prints running totals to stderr.",
     "  detector recall obj.data yolo-obj.cfg yolo-obj.weights\n"},
    {Command::calc_anchors, "Cluster label sizes into anchors",
     "[DATA] [PICTURE | FOLDER | LIST.txt]... -width W -height H",
     "Takes a data set as `map` does, but uses its training split. Writes anchors.txt and counters_per_class.txt.",
     "  detector calc_anchors obj.data -num_of_clusters 9 -width 416 -height 416\n"},
    {Command::bench, "Time the network", "[MODEL]",
     "Times passes from input tensor to head tensors, after a warm-up, and gives the median.",
     "  detector bench yolo11n.onnx -layers\n"
     "  detector bench cfg/yolov4.cfg yolov4.weights -device cuda -batch 1,2,4,8 -json\n"},
    {Command::dump, "Write layer outputs as NumPy files", "[MODEL] PICTURE -layers a,b -out DIR",
     "Writes layer N to DIR/N.npy as float32, channels by height by width.",
     "  detector dump cfg/yolov3-tiny.cfg yolov3-tiny.weights dog.jpg -layers 15,22 -out tensors\n"},
    {Command::export_onnx, "Write the model as ONNX", "[DATA] [CFG WEIGHTS] -out FILE",
     "The outputs are `boxes` and `scores`, before NMS. The class names of DATA go into the metadata.",
     "  detector export cfg/coco.data cfg/yolov4.cfg yolov4.weights -out yolov4.onnx\n"
     "  detector export cfg/yolov4.cfg yolov4.weights -size 640x352 -raw -out heads.onnx\n"},
    {Command::devices, "List the hardware", "", "The first word of a line is what -device takes.",
     "  detector devices\n"},
    {Command::selftest, "Check every operation on a device", "",
     "Compares each with a plain reference, and exits with 1 if any differs.",
     "  detector selftest -device cuda -precision fp16\n"
     "  detector selftest -device cuda -precision fp16 -kernels own\n"},
    {Command::pull, "Download a model", "NAME...",
     "NAME is yolox-nano, yolox-tiny, yolox-s, yolov4, yolov4-tiny or yolov3, or a file on Hugging Face as\n"
     "hf:OWNER/REPOSITORY[@REVISION]/FILE, for which HF_TOKEN and HF_ENDPOINT are honoured.\n"
     "Checks the file, keeps it in the user's cache and prints its path. A broken download goes on where it stopped.",
     "  detector pull yolox-s\n"
     "  detector test -model yolox-s dog.jpg\n"
     "  detector pull hf:OWNER/REPOSITORY/onnx/model.onnx\n"},
};

constexpr const char* kModelNote = "MODEL is an .onnx file, a .cfg file with its .weights, or -model NAME.\n";

std::string overview() {
  std::string text =
      "detector runs YOLO models, from ONNX or Darknet files.\n\nUsage: detector COMMAND [FILE]... "
      "[FLAG]...\n\nCommands:\n";
  for (const HelpPage& page : kPages) text += format("  %-14s%s\n", command_name(page.command), page.summary);
  return text +
         "  completion    Print the completion script for bash or zsh\n"
         "  manual        Print the man page\n"
         "\nExamples:\n"
         "  detector test photo.jpg\n"
         "  detector demo yolo11n.onnx road.mp4\n"
         "  detector map voc.data\n"
         "  detector pull yolox-s && detector test -model yolox-s dog.jpg\n"
         "  detector test cfg/coco.data cfg/yolov4.cfg yolov4.weights dog.jpg\n"
         "\n" +
         kGeneralRules +
         "`detector COMMAND --help` lists a command's flags, and `detector --version` the build's switches.\n"
         "Exit status: 0 done, 1 an input or output failed, 2 wrong usage.\n";
}

std::string page_text(const HelpPage& page) {
  std::string flags;
  for (const Flag& flag : listed_flags(page.command)) {
    flags += format("  %-24s%s\n", concat("-", flag.name, " ", flag.value).c_str(), std::string(flag.help).c_str());
  }
  const bool takes_model = std::string_view(page.usage).find("MODEL") != std::string_view::npos;
  return concat("Usage: detector ", command_name(page.command), *page.usage != 0 ? " " : "", page.usage, "\n\n",
                page.summary, ".\n", page.details, "\n", takes_model ? kModelNote : "",
                flags.empty() ? "" : "\nFlags:\n", flags, "\nExamples:\n", page.examples);
}

}  // namespace

std::vector<HelpPage> help_pages() { return {std::begin(kPages), std::end(kPages)}; }

std::vector<Flag> listed_flags(Command command) {
  std::vector<Flag> listed;
  for (const Flag& flag : all_flags()) {
    if ((flag.commands & only(command)) != 0 && !flag.help.empty()) listed.push_back(flag);
  }
  return listed;
}

std::string help_text(Command command) {
  for (const HelpPage& page : kPages) {
    if (page.command == command) return page_text(page);
  }
  return overview();
}

std::string version_text() {
  const BuildInfo build = build_info();
  return concat("detector ", build.version, "\nGPU=", build.gpu, " CUDNN=", build.cudnn,
                " CUDNN_HALF=", build.cudnn_half, " OPENCV=", build.opencv, " OPENMP=", build.openmp,
                " OPENCL=", build.opencl, " LIBJPEG=", DETECTOR_LIBJPEG, " FFMPEG=", DETECTOR_FFMPEG,
                " HTTP=", DETECTOR_HTTP, " YAML=", DETECTOR_YAML, " JSON=", DETECTOR_JSON, " XML=", DETECTOR_XML,
                "\nGPU architectures: ", build.gpu_architectures.empty() ? "none" : build.gpu_architectures,
                "\nCPU instruction set: ", build.cpu_isa, "\n");
}

}  // namespace detector::cli
