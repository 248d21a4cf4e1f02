#include "fuzz/targets.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <stdexcept>

#include "backends/reference/cases.h"
#include "base/files.h"
#include "base/limits.h"
#include "build_config.h"
#include "cli/config_flags.h"
#include "darknet/data_file.h"
#include "darknet/labels.h"
#include "darknet/names.h"
#include "darknet/network.h"
#include "darknet/outline.h"
#include "darknet/paths.h"
#include "darknet/text_file.h"
#include "darknet/utf8.h"
#include "io/box_rules.h"
#include "io/datasets/coco_file.h"
#include "io/datasets/data_yaml.h"
#include "io/datasets/voc_file.h"
#include "io/journal_entry.h"
#include "io/passwords.h"
#include "io/place_text.h"
#include "onnx/file/literals.h"
#include "onnx/network.h"
#include "onnx/translate.h"
#include "passes/optimize.h"
#include "server/http/multipart.h"
#include "video/recording.h"
#include "vision/decode.h"
#include "vision/encode.h"
#include "vision/exif.h"
#include "vision/font_check.h"
#include "vision/image_header.h"

namespace detector::fuzz {
namespace {

using namespace std::string_literals;

/// Far quicker than a file on disk.
class MemoryFile {
 public:
  explicit MemoryFile(std::string_view bytes) : descriptor_(memfd_create("fuzz", 0)) {
    if (write(descriptor_, bytes.data(), bytes.size()) != static_cast<ssize_t>(bytes.size())) {
      throw std::runtime_error("cannot make a file in memory");
    }
  }
  MemoryFile(const MemoryFile&) = delete;
  MemoryFile& operator=(const MemoryFile&) = delete;
  ~MemoryFile() { close(descriptor_); }

  std::string path() const { return "/proc/self/fd/" + std::to_string(descriptor_); }

 private:
  int descriptor_;
};

void require(bool holds, const char* rule) {
  if (!holds) throw std::logic_error(rule);
}

void check_line(Severity /*severity*/, const std::string& line) {
  require(line.find('\n') == std::string::npos, "a warning is one line");
}

const char* const kLearningCfg =
    "[net]\nwidth=2\nheight=2\nchannels=1\n[conv]\nfilters=2\nbatch_normalize=1\nflipped=1\n[batchnorm]\n"
    "[shortcut]\nfrom=0\nweights_type=per_channel\nweights_normalization=softmax\n[conn]\noutput=1\n"
    "[implicit]\nfilters=1\n[conv]\nfilters=6\n[yolo]\nclasses=1\nanchors=1,1\n";

const char* const kSamplingCfg =
    "[net]\nwidth=16\nheight=8\nchannels=4\nletter_box=1\nbatch=4\nsubdivisions=2\n"
    "[conv]\nfilters=4\nsize=3\npad=1\ndilation=2\ngroups=2\nactivation=mish\n"
    "[conv]\nfilters=4\nsize=3\npadding=1\ngroups=2\nshare_index=0\nstride_x=2\nstride_y=2\nantialiasing=1\n"
    "[max]\nsize=3\nstride=1\npadding=2\nantialiasing=0\n[local_avg]\nsize=2\n[upsample]\nstride=2\nscale=.5\n"
    "[route]\nlayers=-1,0\ngroups=2\ngroup_id=1\n[reorg]\nstride=2\nreverse=0\n[reorg3d]\nstride=2\n[upsample]\nstride="
    "-2\n"
    "[avg]\n[scale_channels]\nfrom=-2\n[sam]\nfrom=-1\n[max]\nmaxpool_depth=1\nout_channels=20\n"
    "[softmax]\ngroups=2\ntemperature=2\n[Gaussian_yolo]\nclasses=1\nnum=3\nmask=0,2\nanchors=1,2,3,4,5,6\nscale_x_y=1."
    "1\n"
    "[route]\nlayers=1,1,1\n[region]\nclasses=1\nnum=2\nanchors=1,2,3,4\nsoftmax=1\n";

void parse_cfg(std::string_view bytes) {
  const darknet::LoadOptions options{0, 0, false, check_line};
  const darknet::Outline outline = darknet::outline_network(darknet::decode_text(bytes, "f"), "f", options);
  constexpr std::uint64_t kQuickToLower = 100'000;
  if (outline.floats + outline.derived_floats > kQuickToLower) return;
  const Network network = darknet::seeded_network(MemoryFile(bytes).path(), 1, {});
  for (std::size_t i = 0; i < outline.layers.size(); ++i) {
    require(network.graph.shape(network.layers.at(i)) == outline.layers[i].shape, "the graph has the outline's shapes");
  }
}

void parse_weights(std::string_view bytes) {
  const darknet::LoadOptions options{0, 0, bytes.size() % 2 == 1, check_line};
  const Network network = darknet::load_network(MemoryFile(kLearningCfg).path(), MemoryFile(bytes).path(), options);
  for (const Node& node : network.graph.nodes) {
    const auto* conv = std::get_if<Conv>(&node.op);
    if (conv == nullptr) continue;
    for (const float weight : conv->weights.read()) require(std::isfinite(weight), "weights are finite");
  }
}

/// What loads must also compile, and give weights of the size that it says.
void parse_onnx(std::string_view bytes) {
  onnx::LoadOptions options;
  options.log = check_line;
  options.most_work = 3'000'000;
  if (bytes.size() % 8 == 1) options.layers = {-1};
  if (bytes.size() % 8 == 2) options.width = options.height = 32;
  if (bytes.size() % 8 == 3) options.task = Task::detect;
  const Network network = onnx::load_network(MemoryFile(bytes).path(), options);
  const Graph graph = optimize(network.graph);
  for (const Head& head : graph.heads) {
    require(graph.shape(head.input).c == slot_channels(head.formula) * static_cast<int>(head.anchors.size()),
            "a head has the channels that it reads");
  }
  require(network.names.empty() || static_cast<int>(network.names.size()) == graph.classes(), "each class has a name");
  for (const Node& node : graph.nodes) {
    const auto* conv = std::get_if<Conv>(&node.op);
    require(conv == nullptr || conv->weights.read().size() == conv->weights.size(), "weights can be read");
  }
}

/// tests/checks/fuzz.sh adds the graphs of tests/onnx/judged, which are spelled as other exporters spell theirs.
std::vector<std::string> onnx_seeds() {
  const MemoryFile file("");
  onnx::Document document = onnx::translate(reference::detection_graph({HeadKind::yolo, 1}), {"a", "b", "c"}, true);
  document.metadata("names", "one");
  document.write(file.path());
  return {read_file(file.path(), kMaxTextFileBytes)};
}

void parse_literal(std::string_view bytes) {
  require(!onnx::parse_names(bytes).value_or(std::vector<std::string>(1)).empty(), "a list of names is not empty");
  for (const std::int64_t side : onnx::parse_integers(bytes)) require(side >= 0, "sides are not negative");
  onnx::is_true_in(bytes, "nms");
}

void parse_data(std::string_view bytes) {
  require(darknet::read_data_file(MemoryFile(bytes).path(), check_line).classes.value_or(1) > 0,
          "classes are positive");
}

void parse_names(std::string_view bytes) {
  for (const std::string& name : darknet::class_names(MemoryFile(bytes).path(), 3, check_line)) {
    require(!name.empty() && darknet::is_utf8(name), "every class has a name in UTF-8");
  }
}

void parse_list(std::string_view bytes) {
  for (const std::string& image : darknet::read_image_list(MemoryFile(bytes).path())) {
    const std::string labels = darknet::label_path(image);
    require(labels.substr(labels.size() - 4) == ".txt", "labels are in a .txt file");
  }
}

void parse_labels(std::string_view bytes) {
  const std::vector<darknet::Label> labels = darknet::read_labels(MemoryFile(bytes).path(), 3, check_line).value();
  for (const auto& [id, box, from_polygon] : labels) {
    require(id >= 0 && id < 3 && std::isfinite(box.x + box.y + box.w + box.h), "labels are in range");
  }
}

void parse_exif(std::string_view bytes) {
  const int orientation = exif_orientation(bytes);
  require(orientation >= 1 && orientation <= 8, "there are eight orientations");
}

void parse_picture_header(std::string_view bytes) {
  require(read_image_header(bytes, "f").data_offset <= bytes.size(), "the pixels start within the file");
}

void parse_jpeg(std::string_view bytes) {
  const ImageHeader header = read_image_header(bytes, "f");
  const bool own_jpeg = header.kind == std::string_view("JPEG") && header.decoder != ImageDecoder::opencv;
  if (!own_jpeg || header.width * header.height > 100'000) return;
  Image image;
  decode_image_into(bytes, "f", PixelFormat::rgb, image);
  require(image.pixels.size() == header.width * header.height * 3, "the picture has the size that its header gives");
}

void parse_journal_entry(std::string_view bytes) {
  const auto entry = io::parse_entry(bytes, 3);
  require(!entry || io::entry_bytes(*entry) == bytes, "an entry reads back");
}

// The first line is the Content-Type.
void parse_form(std::string_view bytes) {
  const std::string_view type = bytes.substr(0, bytes.find('\n'));
  const char* read_to = bytes.data() + type.size();
  server::read_multipart(type, bytes.substr(type.size()), [&](std::string_view name, std::string_view value) {
    require(name.find("\r\n") == std::string::npos, "a name lies on one line");
    require(value.data() > read_to && value.data() + value.size() <= bytes.data() + bytes.size(),
            "the values are parts of the body, in order");
    read_to = value.data() + value.size();
  });
}

void parse_source_name(std::string_view bytes) {
  const std::string name(bytes);
  const io::Passwords passwords({name});
  require(name.empty() || !passwords.hide(name).empty(), "hiding leaves a mark");
  const std::string hidden = io::without_password("rtsp://user:Zq7Zq7@host/" + name);
  require(name.find("Zq7") != std::string::npos || hidden.find("Zq7") == std::string::npos, "a password is hidden");
}

void parse_config(std::string_view bytes) {
  if (DETECTOR_YAML == 0) return;
  const io::Config config = io::read_config(MemoryFile(bytes).path());
  for (std::size_t i = 0; i < config.sources.size(); ++i) {
    require(!config.sources[i].source.empty(), "a source has an address");
    require(io::source_suffix(config, i).find('/') == std::string::npos, "a name stays in its folder");
  }
  cli::check_settings(config);
}

void parse_coco(std::string_view bytes) {
  if (DETECTOR_JSON == 0) return;
  const io::CocoFile file = io::read_coco_file(MemoryFile(bytes).path());
  for (const io::CocoAnnotation& annotation : file.annotations) {
    require(annotation.image < file.images.size() && annotation.category < file.categories.size(),
            "an annotation has its image and its category");
    require(annotation.bbox[2] >= 0 && annotation.bbox[3] >= 0 && std::isfinite(annotation.bbox[0]),
            "a box has a size");
  }
}

void parse_data_yaml(std::string_view bytes) {
  if (DETECTOR_YAML == 0) return;
  io::Dataset dataset;
  io::describe_from_yaml(MemoryFile(bytes).path(), dataset);
  const std::vector<std::string>& names = dataset.classes.names;
  require(!names.empty() && std::count(names.begin(), names.end(), "") == 0, "every class has a name");
}

void parse_voc(std::string_view bytes) {
  if (DETECTOR_XML == 0) return;
  for (const io::VocObject& object : io::read_voc_file(MemoryFile(bytes).path()).objects) {
    require(!object.name.empty() && object.edges.left <= object.edges.right, "an object has a class and a box");
  }
}

void parse_thresholds(std::string_view bytes) {
  const io::Thresholds thresholds = io::parse_thresholds(std::string(bytes), "f");
  const auto is_score = [](float value) { return value >= 0 && value <= 1; };
  require(is_score(thresholds.general.value_or(0)), "a threshold is from 0 to 1");
  for (const auto& [word, value] : thresholds.by_class)
    require(!word.empty() && is_score(value), "a class has a score");
}

void require_countable(const std::vector<NamedLine>& lines, const std::vector<NamedZone>& zones) {
  try {
    const NamedCounter counter(lines, zones);
  } catch (const Error&) {
    require(false, "a counter takes every shape that was read");
  }
}

void parse_line(std::string_view bytes) { require_countable({io::parse_line(std::string(bytes), "f")}, {}); }
void parse_zone(std::string_view bytes) { require_countable({}, {io::parse_zone(std::string(bytes), "f")}); }

void parse_font(std::string_view bytes) {
  require(check_font(bytes, {"f", 0}) < bytes.size(), "the font starts within the file");
}

void parse_segment_name(std::string_view bytes) {
  const std::int64_t number = video::segment_number("cam.mp4", std::string(bytes));
  const bool ours = bytes.size() > 4 && bytes.substr(0, 4) == "cam_" && bytes.substr(bytes.size() - 4) == ".mp4";
  require(number == 0 || (number > 0 && ours), "no other file is taken for a segment");
}

/// One table of four bytes with its checksum, alone and in a collection.
std::vector<std::string> font_seeds() {
  const std::string start = "\0\1\0\0\0\1\0\0\0\0\0\0cmapwxyz\0\0\0"s;
  const std::string end = "\0\0\0\4wxyz"s;
  return {start + '\x1C' + end, "ttcf\0\1\0\0\0\0\0\1\0\0\0\x10"s + start + '\x2C' + end};
}

const char* const kSite =
    "models: [a=m.cfg, m.weights]\nthresh: {default: 0.3, car: 0.5}\nblur: true\nsources:\n  - 0\n"
    "  - &a {name: gate, source: 'rtsp://u:p@h/1', count_line: {in: [[0, 0.5], [1, 0.5]]}}\n"
    "  - <<: *a\n    name: yard\n    classes: [1, 2]\n    ignore_zone: 0,0,1,0,1,1\n";

std::string journal_seed() {
  const Detection detection{{0.5F, 0.5F, 0.1F, 0.2F}, 1, 2, 0.9F, {{2, 0.9F}}};
  Detection shaped = detection;
  shaped.keypoints = {{0.5F, 0.5F, 0.9F}};
  shaped.mask = {4, 3, 1, 1, 2, 2, {1, 1, 0, 1}};
  return io::entry_bytes({io::JournalEntry::State::done, "a.jpg", 4, 3, {detection, shaped}});
}

/// A .weights and a .weights16 file, full of ones.
std::vector<std::string> weights_seeds() {
  const std::uint64_t count = darknet::outline_network(kLearningCfg, "f", {}).floats;
  std::string floats = "\0\0\0\0\2\0\0\0\5\0\0\0\0\0\0\0\0\0\0\0"s;
  std::string halves = "DETW16\r\n\1\0\0\0\0\0\0\0"s.append(reinterpret_cast<const char*>(&count), sizeof count);
  for (std::uint64_t i = 0; i < count; ++i) {
    floats += "\0\0\x80\x3F"s;
    halves += "\0\x3C"s;
  }
  return {floats, halves};
}

std::vector<std::string> picture_seeds(const std::string& exif) {
  const Image picture{2, 2, PixelFormat::rgb, std::vector<std::uint8_t>(12, 99)};
  const std::string segment = "\xFF\xE1\0"s + static_cast<char>(exif.size() + 2) + exif;
  return {encode_jpeg(picture.view()).insert(2, segment), encode_png(picture.view()), "P6\n# c\n1 1\n255\nabc"};
}

std::vector<std::string> jpeg_seeds(const std::string& exif) {
  Image stripes{21, 40, PixelFormat::grey, std::vector<std::uint8_t>(std::size_t{21} * 40)};
  std::iota(stripes.pixels.begin(), stripes.pixels.end(), std::uint8_t{0});
  const std::string jpeg = encode_jpeg(stripes.view());
  return {picture_seeds(exif).front(), jpeg, jpeg.substr(0, jpeg.size() - 2)};
}

}  // namespace

const std::vector<Target>& targets() {
  static const std::string kExif = "Exif\0\0II*\0\x08\0\0\0\1\0\x12\x01\3\0\1\0\0\0\6\0\0\0\0\0\0\0"s;
  static const std::vector<Target> kTargets = {
      {"cfg", parse_cfg, {kLearningCfg, kSamplingCfg}},
      {"weights", parse_weights, weights_seeds()},
      {"onnx", parse_onnx, onnx_seeds()},
      {"literal", parse_literal, {R"({0: 'a\'b', 1: "\u00e9\ud83d\udc15", 'nms': True})", "[640, 480]"}},
      {"data", parse_data, {"classes= 3\r\nnames=\"a b\\c.names\" # x\nvalid=v.txt\ntrain=t\nresults=r\neval=coco\n"}},
      {"names",
       parse_names,
       {"\xEF\xBB\xBF"
        "a b\r\n猫\r\nc\r\n",
        "\xFF\xFE"
        "a\0\n\0\x3D\xD8\x15\xDC"s}},
      {"list", parse_list, {"# c\nx/JPEGImages/a.jpg\r\n\"b\\images\\val2017\\c d.png\" ; e\n"}},
      {"labels", parse_labels, {"0 0.5 0.5 .1 2e-1\n2 1 1 1 1 # c\n"}},
      {"exif",
       parse_exif,
       {kExif, "MM\0+\0\x08\0\0\0\0\0\0\0\0\0\x10\0\0\0\0\0\0\0\1\x01\x12\0\3\0\0\0\0\0\0\0\1\0\6\0\0\0\0\0\0"s}},
      {"picture_header", parse_picture_header, picture_seeds(kExif)},
      {"jpeg", parse_jpeg, jpeg_seeds(kExif)},
      {"journal", parse_journal_entry, {journal_seed()}},
      {"form",
       parse_form,
       {"multipart/form-data; boundary=\"b\"; charset=x\n--b\r\nContent-Disposition: form-data; "
        "name=a\r\n\r\n1\r\n--b\r\n"
        "content-disposition: form-data; filename=\";\"; name=\"image\"\r\nA: b\r\n\r\n\r\n--b--\r\n"}},
      {"config", parse_config, {kSite}},
      {"coco",
       parse_coco,
       {R"({"annotations":[{"image_id":"a","category_id":7,"bbox":[1,2.5,3,"4"],"iscrowd":true,"area":9,)"
        R"("segmentation":{"size":[1]}}],"images":[{"id":"a","file_name":"a.jpg","width":9}],)"
        R"("categories":[{"id":7,"name":"b"},{"id":1,"name":"c"}]})"}},
      {"data_yaml",
       parse_data_yaml,
       {"val: [a, b]\nnc: 2\nnames:\n  1: b\n  0: a\nkpt_shape: [2, 3]\n", "names: [a, 'b']\n"}},
      {"voc",
       parse_voc,
       {"<annotation><size><width>9</width></size><object><name>a&amp;</name><difficult>1</difficult><bndbox>"
        "<xmin>1</xmin><ymin>2</ymin><xmax>3.5</xmax><ymax>4</ymax></bndbox></object></annotation>"}},
      {"thresholds", parse_thresholds, {"0.3, person=0.5,7=1e-1"}},
      {"line", parse_line, {"gate=0,0.5,1,.5"}},
      {"zone", parse_zone, {"bay = 0,0, 0.5,0, 0.5,1, 0,1"}},
      {"font", parse_font, font_seeds()},
      {"segment_name",
       parse_segment_name,
       {"cam_000012_20260301T093000Z.mp4", "cam_000001_20260301T093000Z.part2.mp4"}},
      {"source_name", parse_source_name, {"http://a:b%40c@d:80/e?token=f&g=h", "rtspsrc user-pw=\"a b\" ! appsink"}}};
  return kTargets;
}

}  // namespace detector::fuzz
