#include <cmath>
#include <utility>

#include "backends/reference/cases.h"
#include "base/text.h"

namespace detector::reference {
namespace {

class CaseList {
 public:
  // `build` adds nodes to the graph; the last becomes an output.
  template <class Build>
  void add(std::string name, Shape input, Build build) {
    Graph graph(input);
    build(graph);
    graph.outputs.push_back(graph.last());
    cases.push_back({std::move(name), std::move(graph)});
  }

  void add_op(std::string name, Shape input, const Op& op) {
    add(std::move(name), input, [&](Graph& graph) { graph.add(op, {0}); });
  }

  NodeId conv(Graph& graph, NodeId input, int filters, int size = 1, int groups = 1,
              Activation activation = Activation::leaky) {
    const Window window = square_window(size, 1, size / 2);
    return graph.add(seeded_conv(random, graph.shape(input).c, filters, window, groups, activation), {input});
  }

  Affine affine(int channels) { return {random.uniform(channels, 0.5F, 1.5F), random.uniform(channels, -1, 1)}; }

  Random random{1};
  std::vector<Case> cases;
};

void add_convolutions(CaseList& list) {
  const struct {
    const char* name;
    Shape input;
    int filters, groups;
    Window window;
  } rows[] = {
      {"conv 1x1", {64, 13, 13}, 32, 1, square_window(1, 1, 0)},
      {"conv 1x1, channel tails", {17, 5, 7}, 255, 1, square_window(1, 1, 0)},
      {"conv 1x1, stride 2", {24, 9, 8}, 16, 1, square_window(1, 2, 0)},
      {"conv 1x1, with a border", {8, 4, 5}, 4, 1, square_window(1, 1, 1)},
      {"conv 3x3", {32, 13, 13}, 64, 1, square_window(3, 1, 1)},
      {"conv 3x3, channel tails", {19, 10, 7}, 21, 1, square_window(3, 1, 1)},
      {"conv 3x3, no border", {16, 9, 11}, 16, 1, square_window(3, 1, 0)},
      {"conv 3x3, one pixel", {32, 1, 1}, 24, 1, square_window(3, 1, 1)},
      {"conv 3x3, stride 2", {32, 15, 14}, 48, 1, square_window(3, 2, 1)},
      {"conv 3x3, dilation 2", {16, 12, 11}, 16, 1, square_window(3, 1, 2, 2)},
      {"conv 3x3, stem", {3, 29, 37}, 32, 1, square_window(3, 1, 1)},
      {"conv 3x3, grey stem", {1, 20, 27}, 8, 1, square_window(3, 2, 1)},
      {"conv 7x7, stem", {3, 30, 23}, 16, 1, square_window(7, 2, 3)},
      {"conv 2x2", {6, 9, 9}, 10, 1, square_window(2, 1, 1)},
      {"conv, uneven strides", {8, 12, 17}, 12, 1, {{3, 1, 1, 1}, {3, 3, 1, 1}}},
      {"conv over the whole map", {10, 3, 5}, 30, 1, {{3}, {5}}},
      {"conv, groups of 4", {64, 9, 9}, 64, 16, square_window(3, 1, 1)},
      {"conv, groups of 16, stride 2", {64, 10, 9}, 128, 4, square_window(3, 2, 1)},
      {"conv, odd groups", {15, 7, 8}, 21, 3, square_window(3, 1, 1)},
      {"conv 1x1, two groups", {128, 5, 6}, 128, 2, square_window(1, 1, 0)},
      {"conv, two filters a channel", {12, 8, 7}, 24, 12, square_window(3, 1, 1)},
      {"depthwise 3x3", {40, 11, 13}, 40, 40, square_window(3, 1, 1)},
      {"depthwise 3x3, stride 2", {13, 14, 9}, 13, 13, square_window(3, 2, 1)},
      {"depthwise 5x5", {24, 10, 10}, 24, 24, square_window(5, 1, 2)},
      {"depthwise, dilation 3", {8, 9, 12}, 8, 8, square_window(3, 1, 3, 3)},
  };
  for (const auto& row : rows) {
    list.add_op(row.name, row.input,
                seeded_conv(list.random, row.input.c, row.filters, row.window, row.groups, Activation::leaky));
  }
}

void add_activations(CaseList& list) {
  for (int index = 0; index < kActivationCount; ++index) {
    const auto activation = static_cast<Activation>(index);
    list.add(concat("activation ", name_of(activation)), {11, 6, 7}, [&](Graph& graph) {
      // Wide enough to reach every piece of the piecewise functions.
      const NodeId wide = graph.add(Affine{std::vector<float>(11, 7), std::vector<float>(11, 0)}, {0});
      graph.outputs.push_back(graph.add(Activate{activation}, {wide}));
      graph.outputs.push_back(list.conv(graph, wide, 11, 3, 11, activation));
      list.conv(graph, wide, 20, 1, 1, activation);
    });
  }
  using Kind = NormalizeChannels::Kind;
  list.add_op("normalize channels", {11, 5, 4}, NormalizeChannels{Kind::relu, 1e-4F});
  list.add_op("normalize channels, exp", {16, 5, 4}, NormalizeChannels{Kind::exp, 1e-4F});
  list.add_op("normalize channels, shifted exp", {5, 3, 6}, NormalizeChannels{Kind::shifted_exp, 0});
  list.add_op("softmax", {100, 1, 1}, Softmax{1, 1});
  list.add_op("softmax, groups", {6, 4, 5}, Softmax{8, 0.5F});
  list.add_op("affine", {13, 6, 5}, list.affine(13));
}

void add_resampling(CaseList& list) {
  const WindowAxis lopsided{2, 1, 0, 1};
  const WindowAxis halving{2, 2, 0, 1};
  list.add_op("maxpool 2x2, stride 2", {16, 13, 10}, Pool{Pool::Kind::max, {halving, halving}});
  list.add_op("maxpool 2x2, stride 1", {11, 7, 7}, Pool{Pool::Kind::max, {lopsided, lopsided}});
  list.add_op("maxpool 3x3, stride 2", {9, 12, 15}, Pool{Pool::Kind::max, square_window(3, 2, 1)});
  list.add_op("maxpool wider than the map", {8, 4, 5}, Pool{Pool::Kind::max, square_window(13, 1, 6)});
  list.add_op("avgpool 3x3", {10, 8, 9}, Pool{Pool::Kind::mean, square_window(3, 2, 1)});
  list.add_op("avgpool of the whole map", {20, 19, 23}, Pool{Pool::Kind::mean, {{19}, {23}}});
  list.add_op("channel max", {22, 5, 6}, ChannelMax{5});
  list.add_op("upsample", {16, 5, 4}, Upsample{2});
  list.add_op("upsample by 3", {7, 3, 4}, Upsample{3});
  list.add_op("space to depth", {5, 6, 9}, Shuffle{ShuffleKind::space_to_depth, 3});
  list.add_op("depth to space", {12, 3, 5}, Shuffle{ShuffleKind::depth_to_space, 2});
  list.add_op("YOLOv2 reorg", {8, 6, 10}, Shuffle{ShuffleKind::yolov2, 2});
  list.add_op("channels last", {7, 4, 3}, Shuffle{ShuffleKind::channels_last, 1});
}

void add_joins(CaseList& list) {
  list.add_op("slice", {32, 5, 5}, Slice{16, 16});
  list.add_op("slice, unaligned", {21, 5, 5}, Slice{7, 7});
  list.add("concat, unaligned", {5, 6, 7}, [&](Graph& graph) {
    const NodeId part = list.conv(graph, 0, 12);
    list.conv(graph, graph.add(Concat{}, {list.conv(graph, 0, 8), part, 0, part}), 9);
  });
  list.add("add, unequal channels", {12, 5, 6}, [&](Graph& graph) {
    graph.add(Add{{}, Activation::leaky}, {0, list.conv(graph, 0, 5), list.conv(graph, 0, 20)});
  });
  list.add("add, weighted", {9, 4, 6}, [&](Graph& graph) {
    graph.add(Add{list.random.uniform(27, 0, 1)}, {list.conv(graph, 0, 9), 0, 0});
  });
  list.add("multiply", {10, 5, 6}, [&](Graph& graph) {
    graph.add(Multiply{Activation::swish}, {0, list.conv(graph, 0, 10)});
  });
  list.add("multiply by a map", {10, 5, 6}, [&](Graph& graph) { graph.add(Multiply{}, {0, list.conv(graph, 0, 1)}); });
  list.add("multiply by a constant", {10, 5, 6}, [&](Graph& graph) {
    graph.add(Multiply{}, {0, graph.add(Constant{{10, 1, 1}, list.random.uniform(10, -1, 1)}, {})});
  });
}

void add_attention(CaseList& list) {
  // Each head has its queries, keys and values side by side in one tensor.
  const auto interleaved = [&](const char* name, int heads, int keys, int values, int areas, int h, int w) {
    const int stride = 2 * keys + values;
    // Inputs are below 1, so a scale of 1 gives products that spread over a few units, as trained ones do.
    const Attention op{heads, keys, values, areas, 1, {0, stride}, {keys, stride}, {2 * keys, stride}};
    list.add(name, {heads * stride, h, w}, [&](Graph& graph) { graph.add(op, {0, 0, 0}); });
  };
  interleaved("attention", 2, 32, 64, 1, 10, 10);
  interleaved("attention by areas", 2, 32, 32, 4, 6, 14);
  interleaved("attention, channel tails", 3, 9, 18, 1, 5, 7);
  interleaved("attention, wide heads", 1, 36, 72, 3, 9, 17);
  interleaved("attention, one pixel", 2, 4, 8, 1, 1, 1);
  list.add("attention, three tensors", {12, 7, 6}, [&](Graph& graph) {
    const NodeId both = list.conv(graph, 0, 32, 1, 1, Activation::linear);
    const NodeId mixed = graph.add(Attention{2, 8, 6, 2, 2.5F, {0, 8}, {16, 8}, {0, 6}}, {both, both, 0});
    list.conv(graph, graph.add(Concat{}, {both, mixed, 0}), 10);
  });
}

void add_blocks(CaseList& list) {
  for (const int size : {1, 3}) {
    list.add(concat("residual block, ", size, "x", size), {32, 9, 10}, [&](Graph& graph) {
      const NodeId sum = list.conv(graph, list.conv(graph, 0, 16), 32, size, 1, Activation::linear);
      const NodeId branch = graph.add(Activate{Activation::mish}, {graph.add(list.affine(32), {sum})});
      graph.add(Activate{Activation::leaky}, {graph.add(Add{}, {branch, 0})});
    });
  }
  list.add("inverted residual block", {8, 17, 14}, [&](Graph& graph) {
    const NodeId wide = list.conv(graph, list.conv(graph, 0, 48), 48, 3, 48);
    graph.add(Add{}, {list.conv(graph, wide, 8, 1, 1, Activation::linear), 0});
  });
  list.add("depthwise with a residual", {12, 6, 6}, [&](Graph& graph) {
    graph.add(Add{{}, Activation::relu}, {list.conv(graph, 0, 12, 3, 12), 0});
  });
  list.add("conv into a maxpool", {16, 14, 11}, [&](Graph& graph) {
    graph.add(Pool{Pool::Kind::max, {{2, 2, 0, 1}, {2, 2, 0, 1}}}, {list.conv(graph, 0, 32, 3)});
  });
  list.add("cross-stage block", {8, 9, 9}, [&](Graph& graph) {
    const NodeId whole = list.conv(graph, 0, 32, 3);
    const NodeId first = list.conv(graph, graph.add(Slice{16, 16}, {whole}), 16, 3);
    const NodeId inner = graph.add(Concat{}, {list.conv(graph, first, 16, 3), first});
    list.conv(graph, graph.add(Concat{}, {whole, list.conv(graph, inner, 32), inner}), 24);
  });
  list.add("spatial pyramid", {8, 13, 11}, [&](Graph& graph) {
    std::vector<NodeId> parts{list.conv(graph, 0, 16)};
    for (const int size : {5, 9, 13}) {
      parts.push_back(graph.add(Pool{Pool::Kind::max, square_window(size, 1, size / 2)}, {parts[0]}));
    }
    list.conv(graph, graph.add(Concat{}, {parts.rbegin(), parts.rend()}), 16);
  });
}

}  // namespace

Conv seeded_conv(Random& random, int channels, int filters, const Window& window, int groups, Activation activation) {
  const std::size_t fan_in = static_cast<std::size_t>(channels / groups) * window.taps();
  const float bound = std::sqrt(3 / static_cast<float>(fan_in));
  return {filters,
          groups,
          window,
          random.uniform(filters * fan_in, -bound, bound),
          random.uniform(filters, 0.8F, 1.4F),
          random.uniform(filters, -0.3F, 0.3F),
          activation};
}

std::vector<Case> op_cases() {
  CaseList list;
  add_convolutions(list);
  add_activations(list);
  add_resampling(list);
  add_joins(list);
  add_blocks(list);
  add_attention(list);
  return std::move(list.cases);
}

std::vector<HeadCase> head_cases() {
  const Preprocessing centred{Fit::centre, Resampling::centres, false, 255, 114};
  const auto head = [](HeadKind kind, int classes, int bins, Task task, int extras) {
    HeadFormula formula{kind, classes, kind == HeadKind::yolov5 ? 2.F : 1.F};
    formula.bins = bins;
    formula.best_class_only = true;
    formula.task = task;
    formula.extras = extras;
    return formula;
  };
  HeadFormula pose = head(HeadKind::distances, 1, 17, Task::pose, 15);
  pose.keypoint_scale = 2;
  HeadFormula rotated = head(HeadKind::distances, 4, 16, Task::obb, 1);
  rotated.squashed_angle = true;
  HeadFormula direct = head(HeadKind::distances, 7, 1, Task::pose, 8);
  direct.best_class_only = false;
  direct.keypoint_values = 2;
  direct.keypoint_shift = 0.5F;
  return {
      {"yolo", {HeadKind::yolo, 5, 1.2F}, 3, {}},
      {"yolo, new_coords, letterbox", {HeadKind::yolo, 80, 2, true}, 3, {Fit::centre}},
      {"Gaussian_yolo, grey", {HeadKind::gaussian_yolo, 3, 1, false, false, false, BoxPoint::left_top}, 1, {}},
      {"region", {HeadKind::region, 4, 1, false, true}, 3, {}},
      {"YOLOv5 with masks", head(HeadKind::yolov5, 3, 1, Task::segment, 5), 3, centred},
      {"YOLOX, BGR at the top left",
       head(HeadKind::yolox, 6, 1, Task::detect, 0),
       3,
       {Fit::top_left, Resampling::centres, true, 200, 114}},
      {"DFL with masks", head(HeadKind::distances, 21, 16, Task::segment, 32), 3, centred},
      {"DFL with keypoints, grey", pose, 1, centred},
      {"DFL with an angle", rotated, 3, centred},
      {"distances with a plain angle", head(HeadKind::distances, 2, 1, Task::obb, 1), 3, centred},
      {"distances with plain keypoints", direct, 3, {Fit::stretch, Resampling::centres}},
  };
}

Graph detection_graph(const HeadFormula& formula, int channels) {
  Random random(2);
  Graph graph({channels, 24, 40});
  NodeId features = 0;
  const bool anchor_free = is_anchor_free(formula);
  for (int level = 0; level < 3; ++level) {
    const int slots = anchor_free ? 1 : 3 - level;
    const Conv down = seeded_conv(random, graph.shape(features).c, 16, square_window(3, 2, 1), 1, Activation::leaky);
    features = graph.add(down, {features});
    const Activation last = formula.new_coords ? Activation::logistic : Activation::linear;
    graph.add(seeded_conv(random, 16, slots * slot_channels(formula), Window{}, 1, last), {features});
    Head head{graph.last(), -1, formula, {}};
    for (int slot = 0; slot < slots; ++slot) head.anchors.push_back({random.uniform(2, 9), random.uniform(2, 9)});
    if (const auto stride = static_cast<float>(2 << level); anchor_free) head.anchors = {{stride, stride}};
    graph.heads.push_back(head);
    graph.outputs.push_back(graph.last());
    if (level == 0 && formula.task == Task::segment) {
      graph.prototypes = graph.add(seeded_conv(random, 16, formula.extras, Window{}, 1, Activation::swish), {features});
    }
  }
  return graph;
}

}  // namespace detector::reference
