// What a .cfg may look like, what draws a warning, and what is refused.
#include "darknet/fixtures.h"

namespace detector::darknet {
namespace {

using test::error_of;
using test::mentions;

std::string structure(const std::string& cfg, Log& log) { return structure_of(lower_checked(outline_of(cfg, log))); }

std::string repeated(const std::string& text, int count) {
  std::string result;
  for (int i = 0; i < count; ++i) result += text;
  return result;
}

TEST(Cfg, ReadsAsDarknetDoesAndWarnsWhereThatIsNotWhatWasMeant) {
  const struct {
    const char *written, *means, *warning;
  } cases[] = {
      {"  [ conv ] # first\n\n; note\n\tfilters = 4 \n", "[convolutional]\nfilters=4", ""},
      {"[Convolutional]\nfilters=4 # was 8\nsize=1###x", "[conv]\nfilters=4", ""},
      {"[conv]\nfilters=4\nfilters=4\nstopbackward=1\nfilters=4.0", "[conv]\nfilters=4",
       "test.cfg:9: layer 0 [conv]: filters is set again"},
      {"[conv]\nfilters=4\nfilters=8", "[conv]\nfilters=4", "the first (line 6) counts"},
      {"[conv]\nactivation=leaky # x", "[conv]\nactivation=relu", "means relu here too; for leaky, write just"},
      {"[conv]\nactivation=Mish", "[conv]\nactivation=relu", "write just activation=mish"},
      {"[conv]\nactivation=silu", "[conv]\nactivation=relu", "use one of: linear logistic"},
      {"[conv]\nactivation=relu # x", "[conv]\nactivation=relu", ""},
      {"[conv]\nactivation=revleaky", "[conv]\nactivation=leaky", ""},
      {"[conv]", "[conv]\nactivation=logistic", ""},
      {"[conv]\nfilters=2.9", "[conv]\nfilters=2", "\"2.9\" in filters is read as 2"},
      {"[conv]\nfilters=1e3", "[conv]\nfilters=1", "is read as 1;"},
      {"[conv]\nfilters=1 6", "[conv]\nfilters=16", "is read as 16"},
      {"[conv]\nbatch_normalize=true", "[conv]", "is read as 0"},
      {"[conv]\nfilters=", "[conv]", "filters has no value"},
      {"[conv]\nFilters=4", "[conv]", "write filters in lower case"},
      {"[conv]\nfilters: 4", "[conv]", "\"filters:4\" is unknown"},
      {"[conv]\nsize=3\npad=2", "[conv]\nsize=3\npadding=1", "write padding=2"},
      {"[conv]\nsize=3\npad=1\npadding=5", "[conv]\nsize=3\npadding=1", ""},
      {"[conv]\ndilation=3", "[conv]", ""},
      {"[conv]\ncbn=1", "[conv]\nbatch_normalize=1", ""},
      {"[max]\nstride=2\npad=1", "[maxpool]\nstride=2\nsize=2\npadding=1", "\"pad\" is unknown"},
      {"[conv]\n[conv]\n[route]\nlayers=-1, 0 # 5,6", "[conv]\n[conv]\n[route]\nlayers=1,0", ""},
      {"[conv]\n[conv]\n[route]\nlayers=-1,", "[conv]\n[conv]\n[route]\nlayers=1,0", "is read as 0"},
      {"[conv]\nfilters=6\n[yolo]\nclasses=1\nanchors=1,2,\nscale_x_y=1,05",
       "[conv]\nfilters=6\n[yolo]\nclasses=1\nanchors=1,2", "point for decimals"},
      {"[conv]\nfilters=6\n[yolo]\nclasses=1\nanchors=1,2\nnms_kind=greedynms #",
       "[conv]\nfilters=6\n[yolo]\nclasses=1\nanchors=1,2", "means default"},
      {"[conv]\nfilters=6\n[yolo]\nclasses=1\nanchors=7", "[conv]\nfilters=6\n[yolo]\nclasses=1\nanchors=7,.5",
       "missing sizes are 0.5"},
      {"[conv]\nfilters=6\n[yolo]\nclasses=1\nanchors=1,2,3,4\nmask=1",
       "[conv]\nfilters=6\n[yolo]\nclasses=1\nanchors=3,4", ""},
  };
  for (const auto& c : cases) {
    Log log;
    Log clean;
    EXPECT_EQ(structure(net(3, 8, 8) + c.written, log), structure(net(3, 8, 8) + c.means, clean)) << c.written;
    EXPECT_TRUE(log.holds(c.warning)) << c.written;
    EXPECT_EQ(clean.text, "") << c.means;
  }
}

TEST(Cfg, RefusesWithLineCauseAndRemedy) {
  const std::pair<std::string, const char*> cases[] = {
      {"[conv]\nfilters=255\n[yolo]\nclasses=2\nnum=3",
       ":6: layer 1 [yolo]: 3 anchors and classes=2 need 3 x (2 + 5) = 21 channels, but the convolution before it has "
       "filters=255; set filters=21, or classes=80 on line 8"},
      {"[conv]\nfilters=7\n[Gaussian_yolo]\nclasses=2", "set filters=11"},
      {"[region]", "put a convolution with filters=25"},
      {"[conv]\nfilters=6\n[yolo]\nclasses=1\n[conv]\nfilters=7\n[yolo]\nclasses=2", "an earlier head has 1"},
      {"[conv]\nfilters=6\n[yolo]\nclasses=1\nanchors=1,2\nmask=1", ":10: layer 1 [yolo]: \"mask=1\" is out of range"},
      {"[conv]\n[route]\nlayers=1", "refers to 1, which is not an earlier layer; use 0 to 0"},
      {"[route]\nlayers=-1", "not an earlier layer"},
      {"[conv]\n[route]", "layers is missing"},
      {"[conv]\n[max]\nstride=2\n[route]\nlayers=0,1",
       "layer 0 (8x8) and layer 1 (4x4), which differ in size; check the layer numbers"},
      {"[conv]\n[max]\nstride=2\n[shortcut]\nfrom=0", "differ in size"},
      {"[conv]\nfilters=3\n[route]\nlayers=0\ngroups=2", "does not divide the 3 channels"},
      {"[conv]\nfilters=4\n[route]\nlayers=0\ngroups=2\ngroup_id=2", "from 0 to 1"},
      {"[conv]\n[shortcut]\nfrom=0\nweights_type=all", "use one of: none per_feature"},
      {"[conv]\n[scale_channels]\nfrom=0", "must be 1x1x1, but it is 1x8x8"},
      {"[conv]\n[conv]\nfilters=2\n[sam]\nfrom=0", "must be 1x8x8, but it is 2x8x8"},
      {"[conv]\nfilters=4\ngroups=2", "its 3 input channels"},
      {"[conv]\nsize=3\ndilation=2", "use an odd size and pad=1"},
      {"[conv]\nsize=9", "larger than its input of 8x8"},
      {"[conv]\n[conv]\nshare_index=0", "layer 0 has 3 input channels"},
      {"[max]\n[conv]\nshare_index=0", "not convolutional"},
      {"[max]\nsize=2\npadding=4", "wholly in the padding"},
      {"[max]\nmaxpool_depth=1\nout_channels=4", "from 1 to 3"},
      {"[reorg]\nstride=2", "3 input channels do not divide"},
      {"[reorg3d]\nstride=3", "8x8 does not divide by 3"},
      {"[upsample]\nstride=-3", "does not divide by 3"},
      {"[upsample]\nstride=0", "no output"},
      {"[softmax]\ngroups=5", "192 input values"},
      {"[softmax]\ntemperature=0", "not above 0"},
      {"[lstm]", ":5: layer 0 [lstm]: recurrent layers are not supported"},
      {"[detection]", "YOLOv1"},
      {"[convolution]", "no such layer"},
      {"[conv\nfilters=1", "not a section heading"},
      {"[conv]\nxnor=1", "xnor"},
      {"[conv]\nbinary=1", "binary"},
      {"[conv]\ncoordconv=1", "coordconv"},
      {"[conv]\ndontload=1", "untrained"},
      {"[conv]\ndontloadscales=1", "untrained"},
      {"[max]\nmaxpool_zero_nonmax=1", "maxpool_zero_nonmax"},
      {"[softmax]\ntree=t", "hierarchy"},
      {"[softmax]\nspatial=1", "spatial"},
      {"[region]\ncoords=5", "coords"},
      {"[reorg3d]\nreverse=1", "reverse"},
      // Sizes that would overflow, or allocate without end.
      {"[conv]\nfilters=4294967297", "out of range"},
      {"[conv]\nstride=0", "out of range"},
      {"[conv]\nstride=\"2\"",
       " \"2\" (with its quotes) in stride is read as 0, which is out of range; write a plain whole number"},
      {"[conv]\n" + repeated("size=1\n", 257), "limit of 256"},
      {"[yolo]\nanchors=" + repeated("1,", 4097), "limit of 4096"},
      {"[conv]\nfilters=1000000\nsize=999\npad=1", "weights, over the limit"},
      {"[upsample]\nstride=8192", "3x65536x65536 is over the limits"},
      {"[upsample]\nscale=1e39", "out of range"},
      {"[yolo]\nnum=2000000000", "out of range"},
      {"[conv]\n" + repeated("[route]\nlayers=-1,-1\n", 40), "over the limits"},
      {"[conv]\nfilters=1000000\n" + repeated("[upsample]\nstride=1\nscale=2\n", 40), "constants are over the limit"},
      {repeated("[empty]\n", 4097), "limit of 4096"},
  };
  for (const auto& c : cases) {
    Log log;
    EXPECT_TRUE(mentions(error_of([&] { outline_of(net(3, 8, 8) + c.first, log); }), {"test.cfg:", c.second}));
  }
  Log log;
  EXPECT_EQ(outline_of(net(3, 8, 8) + repeated("[empty]\n", 4096), log).layers.size(), 4096);
}

TEST(Cfg, RefusesWhatIsNotANetwork) {
  const std::pair<std::string, const char*> cases[] = {{" \n", "empty"},
                                                       {"classes=2\nnames=x", "not a .cfg"},
                                                       {"[conv]\n[conv]", "not [net]"},
                                                       {net(3, 8, 8), "no layers"},
                                                       {net(3, 8, 8) + "[net]", "a second [net]"},
                                                       {"[net]\nwidth=8\nheight=8\n[conv]", "channels is missing"},
                                                       {"[net]\nWidth=8\n[conv]", "write Width in lower case"},
                                                       {net(3, 8193, 8) + "[conv]", "from 1 to 8192"}};
  for (const auto& c : cases) {
    Log log;
    EXPECT_TRUE(mentions(error_of([&] { outline_of(c.first, log); }), {"test.cfg", c.second}));
  }
}

TEST(Cfg, NamesSizesThatTheRoutesCanTake) {
  const auto layers = [](int halvings) {
    return repeated("[max]\nstride=2\n", halvings) + "[upsample]\n[route]\nlayers=-1,-3\n";
  };
  Log log;
  EXPECT_TRUE(
      mentions(error_of([&] { outline_of(net(3, 416, 400) + layers(5), log); }),
               {"(26x26) and layer 3 (25x26)", "input of 400x416: use multiples of 32, such as 384x416 or 416x448"}));
  EXPECT_TRUE(mentions(error_of([&] { outline_of(net(3, 416, 416) + layers(6), log); }), {"multiples of 64"}));
  EXPECT_EQ(outline_network(net(3, 416, 400) + layers(5), "f", {64, 96}).input, (Shape{3, 96, 64}));
  EXPECT_TRUE(mentions(error_of([&] { outline_network(net(3, 8, 8) + "[max]", "f", {9000, 8}); }), {"width of 9000"}));
}

TEST(Cfg, WarnsOfAGridThatDoesNotDivideTheInput) {
  Log log;
  outline_of(net(3, 9, 9) + "[conv]\nfilters=6\nstride=2\n[yolo]\nclasses=1\nanchors=1,1", log);
  EXPECT_TRUE(log.holds("multiples of 32"));
}

TEST(Cfg, CannotFloodTheLog) {
  Log log;
  outline_of(net(3, 8, 8) + "[conv]\n" + repeated("what\n", 250), log);
  EXPECT_TRUE(log.holds("left out"));
  EXPECT_LT(log.text.size(), 5000);
}

TEST(Cfg, TakesSettingsFromNetAndTheLastHead) {
  const std::string head = "[conv]\nfilters=6\n[yolo]\nclasses=1\nanchors=1,1\n";
  Log log;
  const Outline outline = outline_of(net(3, 8, 8) + "letter_box=1\nbatch=64\nsubdivisions=16\nbatch=1\n" + head +
                                         "nms_kind=greedynms\n" + head + "nms_kind=diounms\nbeta_nms=.8",
                                     log);
  EXPECT_TRUE(outline.letterbox);
  EXPECT_EQ(outline.batch, 4);
  EXPECT_EQ(outline.nms_kind, NmsKind::diou);
  EXPECT_EQ(outline.nms_beta, 0.8F);
  EXPECT_EQ(log.text, "");
}

}  // namespace
}  // namespace detector::darknet
