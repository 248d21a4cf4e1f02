#include <algorithm>

#include "backends/reference/cases.h"

namespace detector::reference {
namespace {

class GraphMaker {
 public:
  explicit GraphMaker(std::uint64_t seed)
      : random_(seed), graph_({channel_count(), random_.integer(5, 18), random_.integer(5, 18)}) {}

  Graph make() {
    for (int steps = random_.integer(4, 14); steps > 0; --steps) add_step();
    graph_.outputs = {graph_.last(), random_.integer(1, graph_.last())};
    return graph_;
  }

 private:
  // Mostly multiples of 8, as in real networks, where back ends take their fast paths.
  int channel_count() { return random_.integer(0, 2) == 0 ? random_.integer(1, 40) : 8 * random_.integer(1, 5); }

  // Only functions that do not flatten a small tensor, whose error could then not be judged.
  Activation activation() {
    return random_.one_of({Activation::linear, Activation::leaky, Activation::mish, Activation::swish});
  }

  NodeId any_with_map_of(NodeId id) {
    const Shape shape = graph_.shape(id);
    while (true) {
      const NodeId other = random_.integer(0, graph_.last());
      if (graph_.shape(other).h == shape.h && graph_.shape(other).w == shape.w) return other;
    }
  }

  NodeId add_conv(NodeId input, int filters, int groups, int stride) {
    const int size = random_.one_of({1, 1, 3, 3, 5});
    const Window window = square_window(size, stride, size / 2);
    graph_.add(seeded_conv(random_, graph_.shape(input).c, filters, window, groups), {input});
    if (random_.integer(0, 1) == 0) {
      graph_.add(Affine{random_.uniform(filters, 0.7F, 1.3F), random_.uniform(filters, -0.3F, 0.3F)}, {graph_.last()});
    }
    return graph_.add(Activate{activation()}, {graph_.last()});
  }

  void add_step() {
    const NodeId input = random_.integer(0, 3) == 0 ? random_.integer(0, graph_.last()) : graph_.last();
    const Shape shape = graph_.shape(input);
    const int stride = std::min(shape.h, shape.w) > 6 ? random_.one_of({1, 1, 2}) : 1;
    switch (random_.integer(0, 9)) {
      case 0: add_conv(input, shape.c, shape.c, stride); break;
      case 1: {
        const int groups = shape.c % 4 == 0 ? 4 : shape.c % 3 == 0 ? 3 : 1;
        add_conv(input, groups * random_.integer(1, 8), groups, stride);
        break;
      }
      case 2: graph_.add(Add{{}, activation()}, {add_conv(input, shape.c, 1, 1), input}); break;
      case 3: graph_.add(Add{{}, activation()}, {input, any_with_map_of(input)}); break;
      case 4: {
        std::vector<NodeId> parts{input};
        for (int more = shape.c > 64 ? 0 : random_.integer(1, 2); more > 0; --more)
          parts.push_back(any_with_map_of(input));
        graph_.add(Concat{}, parts);
        break;
      }
      case 5: {
        const int half = std::max(1, shape.c / 2);
        graph_.add(Slice{random_.one_of({0, shape.c - half}), half}, {input});
        break;
      }
      case 6: {
        const int size = random_.integer(2, 3);
        const WindowAxis axis{size, stride, (size - 1) / 2, size / 2};
        graph_.add(Pool{random_.one_of({Pool::Kind::max, Pool::Kind::mean}), {axis, axis}}, {input});
        break;
      }
      case 7: graph_.add(Upsample{shape.pixels() > 100 ? 1 : 2}, {input}); break;
      default: add_conv(input, channel_count(), 1, stride);
    }
  }

  Random random_;
  Graph graph_;
};

}  // namespace

Graph random_graph(std::uint64_t seed) { return GraphMaker(seed).make(); }

}  // namespace detector::reference
