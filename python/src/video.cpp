// The program's video writer, and its rules for reading: when to reconnect, the time, and whether frames are lost.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include "arrays.h"
#include "bindings.h"
#include "file_name.h"
#include "video/ffmpeg/damage.h"
#include "video/ffmpeg/timeline.h"
#include "video/reconnection.h"
#include "video/source.h"
#include "video/writer.h"

namespace detector::python {
namespace {

void open_writer(video::Writer* self, const FileName& path, int width, int height, double fps, double pixel_aspect,
                 bool live) {
  const WithoutGil released;
  new (self) video::Writer(path.path(), {width, height, fps, pixel_aspect}, live, log_to_python);
}

void write_frame(video::Writer& writer, const Drawable& bgr, double time_ms, double pixel_aspect) {
  const WithoutGil released;
  writer.write({bgr.data(), static_cast<int>(bgr.shape(1)), static_cast<int>(bgr.shape(0)), PixelFormat::bgr}, time_ms,
               pixel_aspect);
}

}  // namespace

void bind_video(nb::module_& module) {
  using video::Reconnection;
  using video::Timeouts;
  using video::ffmpeg::Damage;
  using video::ffmpeg::Timeline;

  module.attr("USUAL_FPS") = video::kUsualFps;
  nb::class_<video::Writer>(module, "VideoWriter")
      .def("__init__", open_writer)
      .def("write", write_frame)
      .def("finish", &video::Writer::finish, nb::call_guard<WithoutGil>());
  nb::class_<Timeouts>(module, "Timeouts")
      .def(nb::init<>())
      .def_rw("stall_ms", &Timeouts::stall_ms)
      .def_rw("opening_ms", &Timeouts::opening_ms)
      .def_rw("reconnects", &Timeouts::reconnects);
  nb::class_<Reconnection>(module, "Reconnection")
      .def(nb::init<const Timeouts&, bool>())
      .def("starts_over", &Reconnection::starts_over)
      .def("on_frame", &Reconnection::on_frame)
      .def("may_retry", &Reconnection::may_retry)
      .def("retry", &Reconnection::retry)
      .def_prop_ro("tries", &Reconnection::tries);
  nb::class_<Timeline>(module, "Timeline")
      .def(nb::init<>())
      .def("begin_clip", &Timeline::begin_clip)
      .def("advance", &Timeline::advance, nb::arg().none())
      .def_prop_ro("now_ms", &Timeline::now_ms)
      .def_prop_ro("gap", &Timeline::gap);
  nb::class_<Damage>(module, "Damage")
      .def(nb::init<bool>())
      .def("fault", &Damage::fault)
      .def("discontinuity", &Damage::discontinuity)
      .def("failed_packet", &Damage::failed_packet)
      .def("frame", &Damage::frame)
      .def("mark_end", &Damage::mark_end)
      .def_prop_ro("frames", &Damage::frames)
      .def_prop_ro("lost_frames", &Damage::lost_frames)
      .def_prop_ro("at_end", &Damage::at_end)
      .def_prop_ro("where", &Damage::where);
}

}  // namespace detector::python
