#include "server/http/microhttpd.h"

#include "base/shared_library.h"

namespace detector::server {

const Microhttpd& mhd() {
  static const Microhttpd functions = [] {
    const SharedLibrary library({"libmicrohttpd.so.12"}, "install libmicrohttpd12, which the ports need");
    Microhttpd found{};
#define DETECTOR_FIND(name) found.name = reinterpret_cast<decltype(found.name)>(library.symbol("MHD_" #name));
    DETECTOR_MHD_FUNCTIONS(DETECTOR_FIND)
#undef DETECTOR_FIND
    return found;
  }();
  return functions;
}

int socket_of(MHD_Connection* connection) {
  return mhd().get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
}

}  // namespace detector::server
