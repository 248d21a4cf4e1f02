// A data set that is named by its folder, whatever the format of its labels.
#pragma once

#include <string>
#include <vector>

#include "io/datasets/splits.h"

namespace detector::io {

enum class LabelKind { none, text, voc };

/// Any .txt file decides it, as in Darknet. Says so if that hides other labels.
LabelKind label_kind(const std::vector<std::string>& pictures, const LogSink& log);

/// Unless the data set has classes of its own, gives it those of a names file or data.yaml that lies with its pictures.
void guess_classes(Dataset& dataset, const LogSink& log);

/// Whether it is one of the lists of ids in VOC's ImageSets/Main.
bool is_image_set(const std::string& path);

/// `path` may also be VOC's Annotations/, or one of its image sets. `choice` and `callbacks` must outlive the result.
/// Throws Error.
Splits folder_splits(const std::string& path, const DatasetChoice& choice, const Callbacks& callbacks);

}  // namespace detector::io
