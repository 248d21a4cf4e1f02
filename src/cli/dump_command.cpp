// detector dump: layer outputs as NumPy files.
#include <cstddef>
#include <string>

#include "base/files.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/setup.h"
#include "detector/image.h"
#include "io/npy.h"

namespace detector::cli {

int run_dump(const Arguments& arguments) {
  const Model model(arguments.files, arguments.model);
  const io::OutputGuard guard = guard_inputs(arguments, model);
  const Image picture = load_image(arguments.inputs.at(0), model.info().input.c);
  make_folder(arguments.out);
  Context context(model);
  const std::vector<Tensor>& tensors = context.forward(picture.view()).images.at(0);
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    const int layer = arguments.model.output_layers.at(i);
    const std::string path = concat(arguments.out, "/", layer < 0 ? model.info().layers - 1 : layer, ".npy");
    guard.check(path);
    io::write_npy(path, tensors[i]);
    const Shape& shape = tensors[i].shape;
    print(format("%s: %dx%dx%d\n", printable(path).c_str(), shape.c, shape.h, shape.w));
  }
  return kExitDone;
}

}  // namespace detector::cli
