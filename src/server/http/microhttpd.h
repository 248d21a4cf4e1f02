// The functions of libmicrohttpd, 0.9.66 or later. It is loaded on demand, since it brings GnuTLS with it.
#pragma once

#include <microhttpd.h>

namespace detector::server {

/// An int before 0.9.71, and an enum since.
using MhdResult = decltype(MHD_YES);

// clang-format off
#define DETECTOR_MHD_FUNCTIONS(X) \
  X(start_daemon) X(quiesce_daemon) X(stop_daemon) X(add_connection) X(get_connection_info) X(get_connection_values) \
  X(lookup_connection_value) X(basic_auth_get_username_password) X(free) X(http_unescape) \
  X(create_response_from_buffer) X(create_response_from_callback) X(set_response_options) X(add_response_header) \
  X(queue_response) X(destroy_response)
// clang-format on

struct Microhttpd {
#define DETECTOR_MEMBER(name) decltype(&MHD_##name) name;  // NOLINT(bugprone-macro-parentheses): it is a declarator.
  DETECTOR_MHD_FUNCTIONS(DETECTOR_MEMBER)
#undef DETECTOR_MEMBER
};

/// Throws Error.
const Microhttpd& mhd();

int socket_of(MHD_Connection* connection);

}  // namespace detector::server
