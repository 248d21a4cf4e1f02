// The list to which a GPU's threads append candidates, in no order, and its reading on the host.
#pragma once

#include <cstddef>
#include <vector>

#include "base/host_device.h"
#include "graph/head.h"

namespace detector {

struct Graph;
struct Response;

/// In the list, each is followed by its scores and then its extra values, as floats.
struct CandidateRecord {
  int image;
  Candidate candidate;
  int first_class;  ///< The class of the first score.
};

struct RecordFormat {
  int classes = 0;
  int scores =
      0;  ///< One for each class; or 1 if only the best class counts, which keeps the list several times smaller.
  int extras = 0;

  DETECTOR_HOST_DEVICE std::size_t bytes() const { return sizeof(CandidateRecord) + (scores + extras) * sizeof(float); }
};

RecordFormat record_format(const Graph& graph);

class CandidateListReader {
 public:
  /// Fills in Response::candidates, sorted, and without prototypes. Throws a DeviceError if a record makes no sense.
  void read(const RecordFormat& format, const void* list, std::size_t count, int images, Response& response);

 private:
  std::vector<const CandidateRecord*> order_;
};

/// Gives each image that has a candidate its prototypes. `planes` holds those of all images, channel-major.
void read_prototypes(const Shape& shape, const float* planes, Response& response);

}  // namespace detector
