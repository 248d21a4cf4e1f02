// Every op but the convolutions. They take a few percent of a network's time, so most are plain loops.
#pragma once

#include "backends/cpu/program.h"

namespace detector::cpu {

/// Appends the steps of a node that is neither the input nor a convolution. A view needs none.
void add_pixel_op(ProgramBuilder& builder, NodeId id);

/// Appends a step that activates a node's tensor in place.
void add_activation(ProgramBuilder& builder, NodeId id, Activation activation);

}  // namespace detector::cpu
