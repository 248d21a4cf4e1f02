// Darknet's ports, as a client on loopback sees them.
#include <list>
#include <optional>

#include "server/client.h"
#include "server/json_port.h"
#include "server/mjpeg_port.h"

namespace detector::server {
namespace {

using namespace test;

HttpOptions streaming(double unasked_after_ms = 1e9) {
  HttpOptions options;
  options.unasked_after_ms = unasked_after_ms;
  return options;
}

class Station {
 public:
  explicit Station(bool skips = false, double most_stalled_ms = 1e9)
      : broadcast_({"text/plain", "hello", "", "", skips, Framing().most_behind_bytes, most_stalled_ms}),
        server_(start_http_server({}, {[this](const Request& request) { return broadcast_.join(request, 0); }})) {}
  Station(const Station&) = delete;
  Station& operator=(const Station&) = delete;
  ~Station() { broadcast_.close(); }

  int port() const { return server_->port(); }
  bool has_clients() const { return broadcast_.has_clients(0); }
  void publish(const std::string& text) { broadcast_.publish(0, std::make_shared<std::string>(text)); }

  Client join() const {
    Client client(port());
    EXPECT_TRUE(mentions(client.read("hello"), {"200 OK"}));
    return client;
  }

 private:
  Broadcast broadcast_;
  std::unique_ptr<HttpServer> server_;
};

TEST(JsonPort, GivesEachClientAWholeArrayFromWhenItJoined) {
  std::optional<JsonPort> port(std::in_place, streaming());
  port->send("{0}");
  Client early(port->server().port(), "/any?thing");
  const std::string head = early.read("[\n");
  EXPECT_TRUE(mentions(head, {"HTTP/1.0 200 OK\r\n", "Content-Type: application/json\r\n", "\r\n\r\n[\n"}));
  EXPECT_EQ(head.find("Encoding"), std::string::npos) << head;
  port->send("{1}");
  EXPECT_EQ(early.read("}"), "{1}") << "a frame must not wait for the next";
  Client late(port->server().port(), "/", "");  // Without the Host that HTTP/1.1 demands.
  late.read("[\n");
  port->send("{2}");
  port->send("{3}");
  port.reset();
  EXPECT_EQ(early.read(), ", \n{2}, \n{3}\n]");
  EXPECT_EQ(late.read(), "{2}, \n{3}\n]");
}

TEST(JsonPort, GivesAClientThatAsksForNothingAllItsFramesInAReplyThatNoBrowserReads) {
  for (const std::string manner : {"silent", "half closed", "not HTTP", "waiting at the end"}) {
    const bool waits_it_out = manner == "silent" || manner == "not HTTP";
    std::optional<JsonPort> port(std::in_place, streaming(waits_it_out ? 100 : 1e9));
    Client client(port->server().port(), "");
    if (manner == "half closed") client.stop_sending();
    if (manner == "not HTTP") client.say("hello\n\n");
    ASSERT_TRUE(eventually([&] { return port->has_clients(); })) << manner;
    port->send("{1}");
    if (manner == "waiting at the end") port.reset();
    EXPECT_TRUE(mentions(client.read("}"), {"200 OK", "Content-Encoding: gzip\r\n", "\r\n\r\n[\n{1}"})) << manner;
    port.reset();
    EXPECT_EQ(client.read(), "\n]") << manner;
  }
}

TEST(JsonPort, JudgesAClientThatAsksLateByItsOwnRequest) {
  for (const std::string host : {"page.example", "localhost"}) {
    JsonPort port(streaming());
    Client late(port.server().port(), "");
    ASSERT_TRUE(eventually([&] { return port.has_clients(); }));
    port.send("{\"secret\":1}");
    late.say("GET / HTTP/1.1\r\n");
    late.say("Connection: close\r\nHost: " + host + "\r\n\r\n");
    const std::string reply = host == "localhost" ? late.read("[\n") : late.read();
    EXPECT_TRUE(mentions(reply, {host == "localhost" ? " 200 " : " 403 "}));
    for (const char* part : {"secret", "gzip"}) EXPECT_EQ(reply.find(part), std::string::npos) << reply;
  }
}

TEST(JsonPort, AsksEveryClientForItsKey) {
  HttpOptions options = streaming(1);
  options.api_key = "sesame";
  const JsonPort port(options);
  EXPECT_TRUE(mentions(Client(port.server().port(), "").read(), {" 401 "}));
  options.unasked_after_ms = 1e9;
  const JsonPort patient(options);
  EXPECT_TRUE(mentions(Client(patient.server().port()).head(), {" 401 "}));
  EXPECT_TRUE(mentions(Client(patient.server().port(), "/?api_key=sesame").head(), {" 200 "}));
}

TEST(Broadcast, TurnsAwayTheSixtyFifthClientUntilOneLeaves) {
  const Station station;
  std::list<Client> clients;
  while (clients.size() < 64) clients.push_back(station.join());
  EXPECT_TRUE(mentions(Client(station.port()).reply(), {" 503 ", "Retry-After: ", "64 clients"}));
  clients.pop_back();
  EXPECT_TRUE(eventually([&] { return mentions(Client(station.port()).head(), {" 200 "}); }));
}

TEST(Broadcast, DropsAClientThatFallsBehindAndServesTheOthersInFull) {
  Station station;
  Client stuck = station.join();
  Client quick = station.join();
  constexpr std::size_t kMessages = 64;  // Far more than the kernel holds.
  const std::string message(std::size_t{1} << 19, 'x');
  for (std::size_t index = 0; index < kMessages; ++index) {
    station.publish(message);
    ASSERT_EQ(quick.take(message.size()).size(), message.size());
  }
  EXPECT_LT(stuck.read().size(), kMessages * message.size());
}

TEST(Broadcast, LetsASlowViewerSkipToTheNewest) {
  Station station(true);
  const std::string picture = std::string(std::size_t{1} << 23, 'x') + "|";
  Client slow = station.join();
  station.publish(picture);
  slow.take(1);
  for (const char* later : {"1|", "2|", "3|"}) station.publish(later);
  EXPECT_EQ(slow.read("|").size(), picture.size() - 1) << "a picture that has begun is finished";
  EXPECT_EQ(slow.read("|"), "3|");
}

TEST(Broadcast, DropsAClientThatNeverReadsThoughItsBufferHasRoom) {
  Station station(false, 250);
  const Client idle = station.join();
  std::this_thread::sleep_for(std::chrono::milliseconds(600));
  EXPECT_TRUE(station.has_clients()) << "it has taken all there was";
  station.publish("a few bytes");
  EXPECT_TRUE(eventually([&] { return !station.has_clients(); }));
}

TEST(MjpegPort, SendsDarknetsPartsAndKeepsTheSourcesApart) {
  MjpegPort port(streaming(), 2);
  const int number = port.server().port();
  EXPECT_FALSE(port.has_clients(1, true));
  Client any(number, "/stream.mjpg");
  Client second(number, "/source/2?7");
  EXPECT_TRUE(mentions(any.head(), {"Content-Type: multipart/x-mixed-replace; boundary=mjpegstream\r\n"}));
  second.head();

  const auto shade = [&](Client& client) {
    EXPECT_EQ(client.read("Length: "), "--mjpegstream\r\nContent-Type: image/jpeg\r\nContent-Length: ");
    const std::string jpeg = client.take(std::stoul(client.head()));
    return int{decode_image(reinterpret_cast<const std::uint8_t*>(jpeg.data()), jpeg.size(), "part").pixels.at(0)};
  };
  const auto grey = [](std::uint8_t value) { return Image{16, 16, PixelFormat::bgr, std::vector(768, value)}; };
  for (int round = 0; round < 2; ++round) {
    port.send(1, true, grey(50).view());
    port.send(2, false, grey(200).view());
    EXPECT_NEAR(shade(any), 50, 4);
    EXPECT_NEAR(shade(second), 200, 4);
  }
  EXPECT_TRUE(mentions(Client(number, "/view").read(),
                       {"HTTP/1.0 200", "Connection: close", "text/html", "Content-Security-Policy", "</html>"}));
  for (const char* path : {"/source/3", "/source/0", "/source/", "/source/1x", "/source/99999999999999999999"})
    EXPECT_TRUE(mentions(Client(number, path).reply(), {" 404 ", "from 1 to 2"})) << path;
}

TEST(MjpegPort, ReportsHealthAndCountsWithUsersTextEscaped) {
  MjpegPort port(streaming(), 2);
  const auto get = [&](const char* path) { return Client(port.server().port(), path).reply(); };
  EXPECT_TRUE(mentions(get("/health"), {" 503 ", "\"down\""}));
  SourceStatus gate = {
      1, "a\"b\\c\nd\xFF", "playing", {}, {{"car", 2}}, {{"gate", {{"car", 3}}, {}}}, {{"", {}, {{"dog", 4}}}}};
  gate.totals.dropped = 7;
  port.set_status({gate});
  EXPECT_TRUE(mentions(get("/health"), {" 200 ", "\"ok\""}));
  port.set_status({gate, {2, "yard", "reconnecting"}});
  EXPECT_TRUE(mentions(get("/health"), {" 200 ", "\"degraded\"", "\"reconnecting\""}));
  EXPECT_TRUE(
      mentions(get("/status"), {R"("dropped":7)", R"("lines":[{"forward":{"car":3}, "backward":{}, "name":"gate"}])",
                                R"("zones":[{"inside":{}, "entered":{"dog":4}}])"}));
  const std::string labels = "{source=\"1\",name=\"a\\\"b\\\\c\\nd\uFFFD\"";
  EXPECT_TRUE(mentions(get("/metrics"), {"\ndetector_frames_dropped_total" + labels + "} 7\n",
                                         "\ndetector_line_crossings_total" + labels +
                                             ",line=\"gate\",direction=\"forward\",class=\"car\"} 3\n",
                                         "\ndetector_zone_entries_total" + labels + ",zone=\"1\",class=\"dog\"} 4\n",
                                         "\ndetector_source_up{source=\"2\",name=\"yard\"} 0\n"}));
}

}  // namespace
}  // namespace detector::server
