// What each layer computes, against values worked out from Darknet's formulas.
#include <cmath>

#include "backends/reference/evaluate.h"
#include "darknet/fixtures.h"

namespace detector::darknet {
namespace {

using Values = std::vector<float>;

struct LayerCase {
  const char* why;
  Shape shape;
  Values input;
  std::string layers;
  Values weights;
  Values expected;
};

void check(const LayerCase& c) {
  Log log;
  const Network network =
      load(net(c.shape.c, c.shape.h, c.shape.w) + c.layers, weights_bytes(c.weights), {0, 0, false, log.sink()});
  std::vector<Tensor> tensors{{c.shape, c.input}};
  for (NodeId id = 1; id <= network.graph.last(); ++id)
    tensors.push_back(reference::evaluate(network.graph.nodes[id], tensors));
  const Values& actual = tensors[network.layers.back()].values;
  ASSERT_EQ(actual.size(), c.expected.size()) << c.why;
  for (std::size_t i = 0; i < actual.size(); ++i)
    EXPECT_NEAR(actual[i], c.expected[i], 2e-5) << c.why << ", value " << i;
  EXPECT_EQ(log.text, "") << c.why;
}

const std::string kLinear = "[conv]\nactivation=linear\n";
const Values kNine = {1, 2, 3, 4, 5, 6, 7, 8, 9};
const float kVariance4 = 4 - 1e-5F;
const float kLn3 = std::log(3.0F);  // Its logistic is 0.75.

TEST(Layers, WithWeights) {
  const LayerCase cases[] = {
      {"bias, then kernel", {2, 1, 1}, {1, 2}, kLinear + "filters=2", {10, 20, 1, 2, 3, 4}, {15, 31}},
      {"flipped", {2, 1, 1}, {1, 2}, kLinear + "filters=2\nflipped=1", {10, 20, 1, 3, 2, 4}, {15, 31}},
      {"groups", {2, 1, 1}, {1, 2}, kLinear + "filters=2\ngroups=2", {0, 0, 3, 4}, {3, 8}},
      {"bias, scale, mean, variance, kernel",
       {1, 1, 2},
       {1, -3},
       "[conv]\nbatch_normalize=1\nactivation=leaky",
       {1, 3, 2, kVariance4, 4},
       {4, -2}},
      {"the border grows with the dilation",
       {1, 1, 3},
       {1, 2, 3},
       kLinear + "size=3\npad=1\ndilation=2",
       {0, 9, 9, 9, 1, 10, 100, 9, 9, 9},
       {310, 20, 31}},
      {"a stride for each axis", {1, 3, 3}, kNine, kLinear + "stride_y=2", {0, 1}, {1, 2, 3, 7, 8, 9}},
      {"sharing takes the folded filters",
       {1, 1, 1},
       {1},
       kLinear + "batch_normalize=1\n" + kLinear + "share_index=0",
       {1, 3, 2, kVariance4, 4},
       {22}},
      {"antialiasing=1", {1, 1, 3}, {16, 32, 48}, kLinear + "stride=2\nantialiasing=1", {0, 1}, {8, 16}},
      {"antialiasing=2", {1, 3, 3}, kNine, kLinear + "stride=2\nantialiasing=2", {0, 1}, {3}},
      {"connected has its kernel before the norm",
       {1, 2, 1},
       {1, 2},
       "[conn]\nbatch_normalize=1\nactivation=linear",
       {1, 2, 1, 3, 2, kVariance4},
       {4}},
      {"batchnorm", {1, 1, 1}, {4}, "[batchnorm]", {1, 3, 2, kVariance4}, {4}},
      {"implicit", {1, 1, 1}, {0}, "[implicit]\nfilters=2\natoms=2", {1, 2, 3, 4}, {1, 2, 3, 4}},
  };
  for (const LayerCase& c : cases) check(c);
}

TEST(Layers, ThatSample) {
  const LayerCase cases[] = {
      {"the odd border goes right and down", {1, 3, 3}, kNine, "[max]\nstride=2", {}, {5, 6, 8, 9}},
      {"the border is not zero", {1, 1, 2}, {-1, -2}, "[max]\nsize=2", {}, {-1, -2}},
      {"pool, then blur", {1, 1, 3}, {16, 32, 48}, "[max]\nstride=2\nantialiasing=1", {}, {14, 18}},
      {"across channels", {4, 1, 1}, {1, 4, 3, 2}, "[max]\nmaxpool_depth=1\nout_channels=2", {}, {3, 4}},
      {"the mean of the cells inside", {1, 3, 3}, kNine, "[local_avg]\nstride=2", {}, {3, 4.5, 7.5, 9}},
      {"the global mean", {2, 1, 2}, {1, 2, 3, 5}, "[avg]", {}, {1.5, 4}},
      {"a scaled upsample", {1, 1, 2}, {1, 2}, "[upsample]\nscale=.5", {}, {.5, .5, 1, 1, .5, .5, 1, 1}},
      {"a negative stride sums", {1, 2, 2}, {1, 2, 3, 4}, "[upsample]\nstride=-2\nscale=2", {}, {20}},
      {"reorg3d", {2, 2, 2}, {1, 2, 3, 4, 5, 6, 7, 8}, "[reorg3d]\nstride=2", {}, {1, 5, 2, 6, 3, 7, 4, 8}},
      {"reverse undoes reorg3d",
       {8, 1, 1},
       {1, 5, 2, 6, 3, 7, 4, 8},
       "[reorg]\nstride=2\nreverse=1",
       {},
       {1, 2, 3, 4, 5, 6, 7, 8}},
      {"YOLOv2's reorg",
       {4, 2, 2},
       {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15},
       "[reorg]\nstride=2",
       {},
       {0, 2, 8, 10, 1, 3, 9, 11, 4, 6, 12, 14, 5, 7, 13, 15}},
  };
  for (const LayerCase& c : cases) check(c);
}

TEST(Layers, ThatJoin) {
  const std::string tenfold = "[empty]\n[upsample]\nstride=1\nscale=10\n";  // Layer 0 is x, and layer 1 is 10x.
  const std::string weighted = tenfold + "[shortcut]\nfrom=0\nweights_type=";
  const LayerCase cases[] = {
      {"a route cuts each source",
       {2, 1, 1},
       {1, 2},
       tenfold + "[route]\nlayers=-1,0,0\ngroups=2\ngroup_id=1",
       {},
       {20, 2, 2}},
      {"a narrower source", {2, 1, 1}, {1, 2}, tenfold + "[route]\nlayers=0,0\n[shortcut]\nfrom=1", {}, {11, 22, 1, 2}},
      {"two sources", {2, 1, 1}, {1, -2}, tenfold + "[shortcut]\nfrom=0,-1\nactivation=relu", {}, {21, 0}},
      {"weights as stored", {2, 1, 1}, {1, 2}, weighted + "per_channel", {1, 2, 3, 4}, {13, 48}},
      {"relu weights",
       {1, 1, 1},
       {1},
       weighted + "per_feature\nweights_normalization=relu",
       {-1, 2},
       {2.01F / 2.0011F}},
      {"softmax weights",
       {1, 1, 1},
       {1},
       weighted + "per_layer\nweights_normalization=softmax",
       {0, kLn3},
       {(10.0F / 3 + 1) / (4.0F / 3 + 1e-4F)}},
      {"by channel", {2, 1, 2}, {1, 3, 2, 4}, "[empty]\n[avg]\n[scale_channels]\nfrom=0", {}, {2, 6, 6, 12}},
      {"by pixel",
       {2, 1, 2},
       {1, 3, 2, 4},
       "[empty]\n[max]\nmaxpool_depth=1\n[scale_channels]\nfrom=0\nscale_wh=1",
       {},
       {2, 12, 4, 16}},
      {"sam", {2, 1, 1}, {1, 2}, tenfold + "[sam]\nfrom=0", {}, {10, 40}},
  };
  for (const LayerCase& c : cases) check(c);
}

TEST(Layers, ThatKeepTheShape) {
  const std::string activation = "[activation]\nactivation=";
  const LayerCase cases[] = {
      {"dropout does not scale", {1, 1, 1}, {3}, "[dropout]\nprobability=.5\n[cost]\n[silence]\n[activation]", {}, {3}},
      {"relu6 outside a convolution", {1, 1, 2}, {3, 7}, activation + "relu6", {}, {3, 6}},
      {"normalize_channels", {2, 1, 1}, {-1, 1}, activation + "normalize_channels", {}, {0, 1 / 1.0001F}},
      {"its softmax", {1, 1, 1}, {kLn3}, activation + "normalize_channels_softmax", {}, {3 / 3.0001F}},
      {"its shifted softmax", {1, 1, 1}, {kLn3}, activation + "normalize_channels_softmax_maxval", {}, {1 / 1.0001F}},
      {"softmax", {4, 1, 1}, {0, 2 * kLn3, 5, 5}, "[soft]\ngroups=2\ntemperature=2", {}, {.25, .75, .5, .5}},
  };
  for (const LayerCase& c : cases) check(c);
}

TEST(Layers, HeadsHaveTensorsOfTheirOwn) {
  const std::string keys = "\nclasses=1\nanchors=1,1,2,2\n";
  const float l = kLn3;
  const LayerCase cases[] = {
      {"yolo",
       {12, 1, 1},
       Values(12, l),
       "[yolo]" + keys + "num=2\nscale_x_y=2",
       {},
       {1, 1, l, l, .75, .75, 1, 1, l, l, .75, .75}},
      {"new_coords",
       {6, 1, 1},
       Values(6, 1),
       "[yolo]" + keys + "new_coords=1\nscale_x_y=2",
       {},
       {1.5, 1.5, 1, 1, 1, 1}},
      {"Gaussian",
       {10, 1, 1},
       Values(10, l),
       "[Gaussian_yolo]" + keys + "scale_x_y=2",
       {},
       {1, .75, 1, .75, l, .75, l, .75, .75, .75}},
      {"region, with its channels last",
       {7, 1, 2},
       {1, 2, 3, 4, 5, 6, 7, 8, 0, l, 0, 0, 0, l},
       "[region]\nclasses=2\nanchors=1,1\nsoftmax=1",
       {},
       {1, 3, 5, 7, .5, .5, .5, 2, 4, 6, 8, .75, .25, .75}},
  };
  for (const LayerCase& c : cases) check(c);
}

TEST(Layers, HeadsCarryTheirFormulas) {
  Log log;
  const auto formula = [&](int channels, const std::string& head) {
    return lower_checked(outline_of(net(channels, 1, 1) + head + "\nclasses=1", log)).graph.heads.at(0).formula;
  };
  EXPECT_EQ(formula(10, "[Gaussian_yolo]\nyolo_point=left_top").point, BoxPoint::left_top);
  EXPECT_EQ(formula(10, "[Gaussian_yolo]\nyolo_point=right_bottom").point, BoxPoint::right_bottom);
  EXPECT_TRUE(formula(6, "[region]\nclassfix=-1").drop_unsure);
  EXPECT_FALSE(formula(6, "[region]").softmax);
}

}  // namespace
}  // namespace detector::darknet
