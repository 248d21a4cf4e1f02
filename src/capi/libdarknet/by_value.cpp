// The two functions that take a network by value in AlexeyAB's Darknet, and by pointer in pjreddie's.
//
// One symbol serves both. On x86-64 a large struct goes on the stack and takes no register, so a function that declares
// the pointers and then the struct receives either form, and finds out which one holds a network. On ARM such a struct
// goes as a pointer to its copy, so the two forms are the same.
#include "capi/libdarknet/handles.h"

namespace shim = detector::shim;

#ifdef __x86_64__

extern "C" float* predict_in_either_form(void* first, const float* second, network copy) __asm__("network_predict");
extern "C" void free_in_either_form(network* first, network copy) __asm__("free_network");

// The sanitizer would copy the struct, and so read the frame of a caller that has passed none.
[[gnu::no_sanitize_address]] float* predict_in_either_form(void* first, const float* second, network copy) {
  if (shim::is_open_handle(first)) return network_predict_ptr(static_cast<network*>(first), second);
  static network freed{};
  return network_predict_ptr(shim::is_copy_of_open_handle(copy) ? &copy : &freed, static_cast<const float*>(first));
}

// After a call by value the register holds anything, even another network, so the struct comes first.
[[gnu::no_sanitize_address]] void free_in_either_form(network* first, network copy) {
  if (shim::is_copy_of_open_handle(copy)) return free_network_ptr(&copy);
  if (shim::is_open_handle(first)) free_network_ptr(first);
}

#else

float* network_predict(network net, const float* input) { return network_predict_ptr(&net, input); }

void free_network(network net) { free_network_ptr(&net); }

#endif
