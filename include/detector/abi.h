// Keeping programs that were compiled with older headers from running on structs whose layout has changed.
#pragma once

/// Gives a function a new name in the library, so that the dynamic linker refuses such a program. The library's own
/// name cannot change for that, since programs that use the C API must keep running.
#define DETECTOR_ABI __attribute__((abi_tag("v2")))
