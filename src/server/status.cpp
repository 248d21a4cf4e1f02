#include "server/status.h"

#include <algorithm>

#include "base/joined.h"
#include "base/text.h"
#include "io/escape.h"
#include "server/metrics.h"
#include "vision/draw.h"

namespace detector::server {
namespace {

const char* state_name(const video::Playback& playback) {
  if (playback.ended) return "ended";
  if (playback.totals.rate.frames() == 0) return "connecting";
  return playback.feed.state() == video::FeedState::reconnecting ? "reconnecting" : "playing";
}

bool plays(const SourceStatus& source) { return source.state == "playing"; }

NamedCounts by_name(const ClassCounts& counts, const std::vector<std::string>& names) {
  NamedCounts sums;
  for (const auto& [id, count] : counts) {
    if (!is_hidden_class(names.at(id))) sums[names[id]] += count;
  }
  return sums;
}

std::string counts_json(const NamedCounts& counts) {
  return "{" +
         joined(counts, ", ", [](const auto& each) { return concat(io::json_string(each.first), ":", each.second); }) +
         "}";
}

std::string places_json(const std::vector<PlaceStatus>& places, const char* first, const char* second) {
  return joined(places, ", ", [&](const PlaceStatus& place) {
    return concat("{\"", first, "\":", counts_json(place.first), ", \"", second, "\":", counts_json(place.second),
                  place.name.empty() ? "" : ", \"name\":" + io::json_string(place.name), "}");
  });
}

std::string identity_json(const SourceStatus& source) {
  return concat("\"source\":", source.source, ", \"name\":", io::json_string(source.name),
                ", \"state\":", io::json_string(source.state));
}

std::string source_json(const SourceStatus& source) {
  const video::Totals& totals = source.totals;
  return concat("\n{", identity_json(source), ", \"fps\":", fixed(totals.rate.recent(), 1),
                ", \"frames\":", totals.rate.frames(), ", \"dropped\":", totals.dropped,
                ", \"reconnections\":", totals.reconnections, ", \"objects\":", counts_json(source.objects),
                ", \"lines\":[", places_json(source.lines, "forward", "backward"), "], \"zones\":[",
                places_json(source.zones, "inside", "entered"), "]}");
}

void add_counts(Metrics& metrics, const Metric& metric, const Labels& labels, const NamedCounts& counts) {
  for (const auto& [name, count] : counts) metrics.add(metric, labels.with("class", name), static_cast<double>(count));
}

void add_source(Metrics& metrics, const SourceStatus& source) {
  constexpr Metric kCrossings = {"detector_line_crossings_total", "counter", "Objects that have crossed a line."};
  const Labels labels = Labels().with("source", concat(source.source)).with("name", source.name);
  const video::Totals& totals = source.totals;
  const auto add = [&](const Metric& metric, auto value) { metrics.add(metric, labels, static_cast<double>(value)); };
  add({"detector_source_up", "gauge", "Whether the source is playing."}, plays(source));
  add({"detector_frames_total", "counter", "Frames that were reported."}, totals.rate.frames());
  add({"detector_frames_dropped_total", "counter", "Frames that came while the network was busy."}, totals.dropped);
  add({"detector_reconnections_total", "counter", "Times that the source was opened again."}, totals.reconnections);
  add({"detector_network_seconds_total", "counter", "Time in the network."}, totals.times.network_ms / 1000);
  add_counts(metrics, {"detector_objects", "gauge", "Objects in the latest frame."}, labels, source.objects);
  const auto name_of = [](const PlaceStatus& place, std::size_t index) {
    return place.name.empty() ? concat(index + 1) : place.name;
  };
  for (std::size_t index = 0; index < source.lines.size(); ++index) {
    const PlaceStatus& line = source.lines[index];
    const Labels at = labels.with("line", name_of(line, index));
    add_counts(metrics, kCrossings, at.with("direction", "forward"), line.first);
    add_counts(metrics, kCrossings, at.with("direction", "backward"), line.second);
  }
  for (std::size_t index = 0; index < source.zones.size(); ++index) {
    const PlaceStatus& zone = source.zones[index];
    const Labels at = labels.with("zone", name_of(zone, index));
    add_counts(metrics, {"detector_zone_objects", "gauge", "Objects inside a zone."}, at, zone.first);
    add_counts(metrics, {"detector_zone_entries_total", "counter", "Objects that have entered a zone."}, at,
               zone.second);
  }
}

}  // namespace

SourceStatus status_of(const video::Playback& playback, const std::vector<std::string>& names) {
  ClassCounts objects;
  for (const Detection& detection : playback.detections) {
    const std::vector<ClassScore> scores = shown_scores(detection, names);
    if (!scores.empty()) ++objects[scores.front().class_id];
  }
  SourceStatus status = {playback.source, playback.name(), state_name(playback), playback.totals,
                         by_name(objects, names)};
  const Tallies counts = playback.counter.tallies();
  for (const LineTally& line : counts.lines)
    status.lines.push_back({line.line.name, by_name(line.forward, names), by_name(line.backward, names)});
  for (const ZoneTally& zone : counts.zones)
    status.zones.push_back({zone.zone.name, by_name(zone.inside, names), by_name(zone.entered, names)});
  return status;
}

Reply status_reply(const std::vector<SourceStatus>& sources) {
  return json_reply("{\"sources\":[" + joined(sources, ", ", source_json) + "\n]}\n");
}

// One dead camera is no reason for a supervisor to restart the others.
Reply health_reply(const std::vector<SourceStatus>& sources) {
  const bool any = std::any_of(sources.begin(), sources.end(), plays);
  const bool all = std::all_of(sources.begin(), sources.end(), plays);
  const std::string states =
      joined(sources, ", ", [](const SourceStatus& each) { return "{" + identity_json(each) + "}"; });
  return json_reply(concat(R"({"status":")",
                           !any  ? "down"
                           : all ? "ok"
                                 : "degraded",
                           R"(", "sources":[)", states, "]}\n"),
                    any ? 200 : 503);
}

Reply metrics_reply(const std::vector<SourceStatus>& sources) {
  Metrics metrics;
  for (const SourceStatus& source : sources) add_source(metrics, source);
  return metrics.reply();
}

}  // namespace detector::server
