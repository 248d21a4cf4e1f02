#include "io/report/gallery.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <tuple>

#include "base/error.h"
#include "base/text.h"
#include "io/escape.h"
#include "io/label_text.h"
#include "vision/encode.h"
#include "vision/thumbnail.h"

namespace detector::io {
namespace {

constexpr std::size_t kAllJpegBytes = 10'000'000;  // So that the page can be mailed.
constexpr std::size_t kFullJpegBytes = 40'000;
constexpr std::size_t kLeastJpegBytes = 1'200;  // Half of which are a JPEG's tables.
constexpr std::size_t kAllJudgements = 100'000;
constexpr std::size_t kMostJudgements = 500;

struct Exhibit {
  const JudgedPicture* picture = nullptr;
  std::set<ErrorGroup> groups;  // The rankings that it is in.

  bool is_worst_of_all() const { return groups.count({kAny, kAny}) != 0; }
};

// The worst of all come first, and then the others in the data set's order.
std::vector<Exhibit> exhibits_of(const WorstPictures& worst) {
  std::map<std::size_t, Exhibit> by_index;
  for (const auto& [group, ranking] : worst.rankings()) {
    for (const WorstPictures::Entry& entry : ranking.worst) {
      Exhibit& exhibit = by_index[entry.picture->index];
      exhibit.picture = entry.picture.get();
      exhibit.groups.insert(group);
    }
  }
  std::vector<Exhibit> exhibits;
  exhibits.reserve(by_index.size());
  for (auto& [index, exhibit] : by_index) exhibits.push_back(std::move(exhibit));
  std::stable_partition(exhibits.begin(), exhibits.end(), [](const Exhibit& each) { return each.is_worst_of_all(); });
  return exhibits;
}

std::string base64(std::string_view bytes) {
  constexpr const char* kDigits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string text;
  for (std::size_t at = 0; at < bytes.size(); at += 3) {
    const std::string_view three = bytes.substr(at, 3);
    unsigned bits = 0;
    for (std::size_t i = 0; i < 3; ++i)
      bits = bits << 8 | (i < three.size() ? static_cast<unsigned char>(three[i]) : 0);
    for (std::size_t i = 0; i < 4; ++i) text += i <= three.size() ? kDigits[bits >> (18 - 6 * i) & 63] : '=';
  }
  return text;
}

std::string small_jpeg(const Image& image, std::size_t most_bytes) {
  constexpr int kQuality = 65;
  constexpr double kPixelsPerByte = 10;  // Of a photograph, with the square around it.
  for (double side = std::sqrt(kPixelsPerByte * static_cast<double>(most_bytes));; side *= 0.8) {
    std::string jpeg = encode_jpeg(thumbnail(image, static_cast<int>(side)).view(), kQuality);
    if (jpeg.size() <= most_bytes || side < 2) return jpeg;
  }
}

// In ten-thousandths of the picture.
std::string edges_json(const Box& box) {
  const Edges edges = clipped_edges(box);
  const auto units = [](float fraction) { return std::lround(fraction * 10'000); };
  return concat("[", units(edges.left), ",", units(edges.top), ",", units(edges.right), ",", units(edges.bottom), "]");
}

std::string judgement_json(const Judgement& judged) {
  return concat("[", static_cast<int>(judged.verdict), ",", judged.true_class, ",",
                judged.true_class == kNothing ? "0" : edges_json(judged.truth), ",", judged.found_class, ",",
                judged.found_class == kNothing ? "0" : edges_json(judged.box), ",", std::lround(judged.score * 100),
                "]");
}

// If not all fit, it draws first the errors that the picture was chosen for, in turns, then other errors.
std::string boxes_json(const Exhibit& exhibit, std::size_t room) {
  std::map<ErrorGroup, std::size_t> counts;
  std::size_t kinds[kErrorKinds] = {};
  std::vector<std::tuple<bool, bool, std::size_t, const Judgement*>> order;
  for (const Judgement& judged : exhibit.picture->judgements) {
    const ErrorGroup group = group_of(judged);
    order.emplace_back(exhibit.groups.count(group) == 0, !judged.is_error(), counts[group]++, &judged);
    if (judged.is_error()) ++kinds[group.second];
  }
  std::sort(order.begin(), order.end());
  order.resize(std::min(order.size(), std::max(room, exhibit.groups.size())));

  std::vector<std::string> drawn;
  std::vector<std::string> errors;
  for (const auto& [unranked, right, turn, judged] : order) {
    drawn.push_back(judgement_json(*judged));
    const ErrorGroup group = group_of(*judged);
    if (!right && turn == 0) errors.push_back(concat("[", group.first, ",", group.second, ",", counts[group], "]"));
  }
  return concat(R"("kinds":)", json_array(kinds), R"(,"errors":)", json_array(errors), R"(,"boxes":)",
                json_array(drawn), R"(,"undrawn":)", exhibit.picture->judgements.size() - drawn.size());
}

}  // namespace

std::string page_string(std::string_view text) {
  std::string quoted;
  for (const char letter : json_string(text)) quoted += letter == '<' ? "\\u003c" : std::string(1, letter);
  return quoted;
}

void write_gallery(const WorstPictures& worst, OutputFile& page, const Callbacks& callbacks) {
  const std::vector<Exhibit> exhibits = exhibits_of(worst);
  std::size_t bytes_left = kAllJpegBytes;
  bool warned = false;
  page.write("[");
  Progress progress = {"Thumbnails", 0, exhibits.size()};
  callbacks.progress(progress);
  for (const Exhibit& exhibit : exhibits) {
    callbacks.poll();
    const JudgedPicture& picture = *exhibit.picture;
    const std::size_t share = exhibit.is_worst_of_all() ? kFullJpegBytes
                                                        : std::clamp(bytes_left / (exhibits.size() - progress.done),
                                                                     kLeastJpegBytes, kFullJpegBytes);
    std::string jpeg;
    try {
      if (share <= bytes_left && !is_stream(picture.path)) jpeg = small_jpeg(load_image(picture.path), share);
    } catch (const Error& error) {
      if (!std::exchange(warned, true)) warn(callbacks.log, {}, error.what(), "the page shows only the boxes");
    }
    bytes_left -= jpeg.size();
    page.write(concat(progress.done == 0 ? "\n" : ",\n", R"({"path":)", page_string(picture.path), R"(,"width":)",
                      picture.width, R"(,"height":)", picture.height, ",",
                      boxes_json(exhibit, std::min(kMostJudgements, kAllJudgements / exhibits.size())), R"(,"jpeg":")",
                      base64(jpeg), "\"}"));
    ++progress.done;
    callbacks.progress(progress);
  }
  page.write("]");
}

}  // namespace detector::io
