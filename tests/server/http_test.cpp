// What every port does before a route sees the request.
#include <filesystem>
#include <future>
#include <list>
#include <random>

#include "server/client.h"
#include "server/http/access.h"
#include "server/http/http_server.h"
#include "server/turnstile.h"

namespace detector::server {
namespace {

using namespace test;

Reply echo(const Request& request) {
  std::string text = concat("<", request.picture, ">");
  for (const auto& [name, value] : request.parameters) text += concat(" ", name, "=", value);
  return {200, "text/plain", text + "."};
}

std::string post(const std::string& body, const std::string& headers = "", const std::string& path = "/") {
  return concat("POST ", path, " HTTP/1.1\r\nHost: localhost\r\n", headers, "Content-Length: ", body.size(), "\r\n\r\n",
                body);
}

std::string field(const std::string& disposition, const std::string& value) {
  return concat("--b0und\r\nContent-Disposition: form-data; ", disposition, "\r\n\r\n", value, "\r\n");
}

constexpr const char* kForm = "Content-Type: multipart/form-data; boundary=b0und\r\n";
constexpr const char* kUrlEncoded = "Content-Type: application/x-www-form-urlencoded\r\n";
constexpr const char* kFormEnd = "--b0und--\r\n";

std::string reply_to(const HttpServer& server, const std::string& request) {
  Client client(server.port(), "");
  EXPECT_TRUE(client.say(request));
  return client.reply();
}

TEST(Access, TellsLocalHostsFromOthers) {
  for (const char* local : {"LocalHost:80", "cam.localhost", "10.0.0.1", "[::1]:80", ""})
    EXPECT_TRUE(is_local_host(local)) << local;
  for (const char* foreign : {"page.example", "localhost.example", "127.0.0.1.example:80", "notlocalhost"})
    EXPECT_FALSE(is_local_host(foreign)) << foreign;
}

TEST(Access, ReadsAKeyAsPeopleSaveIt) {
  const TempFolder folder;
  using namespace std::string_literals;
  for (const std::string& text : {"key"s, "key\r\n"s, "\xEF\xBB\xBF\n  key \n\n"s, "\xFF\xFEk\0e\0y\0\r\0\n\0"s})
    EXPECT_EQ(read_api_key(folder.write("k", text)), "key");
  EXPECT_TRUE(mentions(error_of([&] { read_api_key(folder.write("empty", " \n")); }), {"empty", "no API key"}));
  EXPECT_TRUE(mentions(error_of([&] { read_api_key(folder.write("two", "a\nb\n")); }), {"two", "more than one line"}));
  EXPECT_TRUE(mentions(error_of([&] { read_api_key(folder.path("absent")); }), {"absent"}));
  for (const char* wrong : {"", "ke", "keykey", "Key"}) EXPECT_FALSE(is_the_key(wrong, "key")) << wrong;
}

TEST(Http, SaysWhyItCannotListen) {
  const auto first = start_http_server({}, {echo});
  EXPECT_TRUE(mentions(error_of([&] {
                         start_http_server({"127.0.0.1", first->port()}, {echo});
                       }),
                       {concat("127.0.0.1:", first->port()), "choose another"}));
}

TEST(Http, OnLoopbackRefusesANameThatOthersMayOwn) {
  const auto server = start_http_server({}, {echo});
  EXPECT_TRUE(mentions(Client(server->port(), "/", "Host: 127.0.0.1:80\r\n").reply(), {" 200 "}));
  EXPECT_TRUE(mentions(Client(server->port(), "/", "hOST: page.example:80\r\n").reply(), {" 403 ", "-bind"}));
}

TEST(Http, TakesTheKeyInEachUsualPlaceAndHidesItFromRoutes) {
  const auto server = start_http_server({"127.0.0.1", 0, "sesame"}, {echo});
  for (const std::string key : {"sesame", "sesam"}) {
    const std::string basic = key == "sesame" ? "dTpzZXNhbWU=" : "dTpzZXNhbQ==";
    for (const std::string& request :
         {post("", "x-api-key: " + key + "\r\n"), post("", "Authorization: Bearer " + key + "\r\n"),
          post("", "Authorization: Basic " + basic + "\r\n"), post("", "", "/?api_key=" + key),
          post(field("name=\"api_key\"", key) + kFormEnd, kForm), post("api_key=" + key, kUrlEncoded)}) {
      EXPECT_TRUE(mentions(reply_to(*server, request), {key == "sesame" ? "\r\n\r\n<>." : "WWW-Authenticate: Basic"}))
          << request;
    }
  }
  EXPECT_TRUE(mentions(reply_to(*server, post("damaged", kForm)), {" 401 "}));
}

TEST(Http, ReadsFormsAsClientsWriteThem) {
  const auto server = start_http_server({}, {echo});
  const std::string picture = std::string(40000, 'x') + "\r\n--b0un\r\n";
  for (const char* disposition : {"name=\"image\"", "name=\"image\"; filename=\"../a.jpg\"",
                                  "name=image; filename=a.jpg", R"(filename="; name=b"; Name="image")"}) {
    const std::string form = field("name=a", "1") + field(disposition, picture) + field("name=\"a\"", "2") + kFormEnd;
    for (const char* type : {kForm, "Content-Type: multipart/form-data; boundary=\"b0und\"\r\n",
                             "Content-Type: multipart/form-data; charset=utf-8; boundary=b0und\r\n",
                             "Content-Type: Multipart/Form-Data;Boundary=b0und; charset=UTF-8\r\n"})
      EXPECT_TRUE(mentions(reply_to(*server, post(form, type, "/?b=x%20y")), {"<" + picture + "> a=1,2 b=x y."}))
          << type;
  }
  const std::string one = field("name=\"image\"", "x");
  EXPECT_TRUE(mentions(reply_to(*server, post(one + "--b0und--", kForm)), {"<x>."}));
  EXPECT_TRUE(mentions(reply_to(*server, post(one + one + kFormEnd, kForm)), {" 400 ", "two pictures"}));
  EXPECT_TRUE(mentions(reply_to(*server, post(one, kForm)), {" 400 ", "cut short"}));
  EXPECT_TRUE(mentions(reply_to(*server, post(one, "Content-Type: multipart/form-data\r\n")), {" 400 ", "boundary"}));
  EXPECT_TRUE(mentions(reply_to(*server, post("a=1+%32&&b", kUrlEncoded)), {"<> a=1 2 b=."}));
  EXPECT_TRUE(mentions(reply_to(*server, post("P5 a=1", kUrlEncoded)), {"<P5 a=1>."}));
}

TEST(Http, AnswersEveryMutationOfAForm) {
  const auto server = start_http_server({}, {echo});
  Client client(server->port(), "");
  std::mt19937 random(16);
  const std::string sound = field("name=a", "1") + field(R"(name="image"; filename="a")", "picture") + kFormEnd;
  for (int round = 0; round < 2000; ++round) {
    std::string form = sound;
    for (auto edits = 1 + random() % 3; edits > 0; --edits) {
      const std::string piece = random() % 2 == 0 ? std::string(1, static_cast<char>(random()))
                                                  : sound.substr(random() % sound.size(), random() % 60);
      form.replace(random() % (form.size() + 1), random() % 4, piece);
    }
    client.say(post(form, kForm));
    const std::string status = client.reply().substr(0, 12);
    ASSERT_TRUE(status == "HTTP/1.1 200" || status == "HTTP/1.1 400") << form;
  }
}

TEST(Http, RefusesALargeBodyInAWayThatTheClientHears) {
  HttpOptions options;
  options.max_body_bytes = 1000;
  const auto server = start_http_server(options, {echo});
  EXPECT_TRUE(mentions(reply_to(*server, post(std::string(1000, 'x'))), {" 200 "}));
  const std::string start = "POST / HTTP/1.1\r\nHost: localhost\r\n";
  for (const std::string& request :
       {post(std::string(1001, 'x')), post(std::string(std::size_t{32} << 20, 'x')),
        start + "Content-Length: 99999999999\r\n\r\n", start + "Content-Length: 2000\r\nExpect: 100-continue\r\n\r\n",
        start + "Transfer-Encoding: chunked\r\n\r\n800\r\n" + std::string(0x800, 'x') + "\r\n0\r\n\r\n"})
    EXPECT_TRUE(mentions(reply_to(*server, request), {" 413 ", "-max_body_mb"})) << request.substr(0, 80);
}

TEST(Http, ClosesConnectionsThatIdleOrDribbleButWaitsForASlowRoute) {
  HttpOptions options;
  options.idle_ms = 400;
  std::promise<void> go_on;
  const auto server = start_http_server(options, {[&](const Request& request) {
                                          go_on.get_future().wait();
                                          return echo(request);
                                        }});
  Client patient(server->port());
  EXPECT_EQ(Client(server->port(), "").read(), "");
  for (const char* start :
       {"GET / HTTP/1.1\r\nA: ", "POST / HTTP/1.1\r\nHost: localhost\r\nContent-Length: 60000\r\n\r\n"}) {
    const Client dribbler(server->port(), "");
    dribbler.say(start);
    int sent = 0;
    EXPECT_TRUE(eventually([&] { return ++sent > 0 && !dribbler.say("x"); }));
    EXPECT_LT(sent, 10'000) << start;
  }
  go_on.set_value();
  EXPECT_TRUE(mentions(patient.read(), {" 200 "})) << "and it is closed once it idles";
}

TEST(Http, FinishesWhatHasBegunWhenItCloses) {
  HttpOptions options;
  options.farewell_ms = 1e9;
  auto server = start_http_server(options, {echo});
  Client idle(server->port());
  idle.reply();
  Client uploading(server->port(), "");
  uploading.say("POST / HTTP/1.1\r\nHost: localhost\r\nContent-Length: 4\r\nExpect: 100-continue\r\n\r\n");
  ASSERT_TRUE(mentions(uploading.head(), {" 100 "}));
  const std::future<void> closed = std::async(std::launch::async, [&] { server.reset(); });
  EXPECT_EQ(closed.wait_for(std::chrono::milliseconds(400)), std::future_status::timeout);
  uploading.say("body");
  EXPECT_TRUE(mentions(uploading.read(), {" 200 ", "<body>"}));
  EXPECT_EQ(idle.read(), "");
}

TEST(Http, DoesNotWaitForEverForAnUploadWhenItCloses) {
  HttpOptions options;
  options.idle_ms = options.farewell_ms = 1e9;
  options.last_transfer_ms = 100;
  auto server = start_http_server(options, {echo});
  Client slow(server->port(), "");
  slow.say("POST / HTTP/1.1\r\nHost: localhost\r\nContent-Length: 60000\r\nExpect: 100-continue\r\n\r\n");
  ASSERT_TRUE(mentions(slow.head(), {" 100 "}));
  const std::future<void> closed = std::async(std::launch::async, [&] { server.reset(); });
  EXPECT_TRUE(eventually([&] { return !slow.say("x"); }));
}

TEST(Http, BoundsTheBodiesThatItHoldsAndKeepsStrangersApart) {
  HttpOptions options = {"127.0.0.1", 0, "sesame"};
  options.most_held_bytes = 0;
  const auto server = start_http_server(options, {echo});
  const std::string picture = field("name=image", std::string(60000, 'x')) + kFormEnd;
  const std::string stranger = post(picture, kForm);
  const std::string member = post(field("name=api_key", "sesame") + picture, kForm);
  std::list<Client> stalled;
  const auto fill_with = [&](const std::string& request) {
    return eventually([&] {
      stalled.emplace_back(server->port(), "").say(request.substr(0, request.size() - 1));
      return mentions(reply_to(*server, request), {" 503 ", "Retry-After"});
    });
  };
  ASSERT_TRUE(fill_with(stranger));
  EXPECT_TRUE(mentions(reply_to(*server, member), {" 200 "}));
  ASSERT_TRUE(fill_with(member));
  stalled.clear();
  EXPECT_TRUE(eventually([&] { return mentions(reply_to(*server, member), {" 200 "}); }));
}

TEST(Http, KeepsNothingOfAConnectionAndSurvivesAFailingRoute) {
  const auto descriptors = [] { return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {}); };
  const auto server = start_http_server({}, {[](const Request&) -> Reply { throw std::out_of_range("a slip"); }});
  const auto before = descriptors();
  for (int round = 0; round < 50; ++round) ASSERT_TRUE(mentions(Client(server->port()).reply(), {" 500 ", "a slip"}));
  EXPECT_TRUE(eventually([&] { return descriptors() <= before; }));
}

TEST(Http, ClosesConnectionsBeyondItsLimitAndRecovers) {
  HttpOptions options;
  options.most_connections = 3;
  const auto server = start_http_server(options, {echo});
  std::list<Client> held;
  while (held.size() < 3) ASSERT_TRUE(mentions(held.emplace_back(server->port()).reply(), {" 200 "}));
  EXPECT_EQ(Client(server->port(), "").read(), "");
  held.pop_back();
  EXPECT_TRUE(eventually([&] { return mentions(Client(server->port()).reply(), {" 200 "}); }));
}

TEST(Turnstile, GivesTurnsInOrderAndRefusesBeyondItsLimit) {
  Turnstile turnstile(1, 4);
  std::optional<Turnstile::Turn> first(std::in_place, turnstile);
  std::string order;
  std::list<std::future<void>> others;
  for (const char name : {'a', 'b', 'c'}) {
    others.push_back(std::async(std::launch::async, [&, name] {
      const Turnstile::Turn turn(turnstile);
      order += name;
    }));
    ASSERT_TRUE(eventually([&] { return turnstile.load() == others.size() + 1; }));
  }
  EXPECT_TRUE(mentions(error_of([&] { const Turnstile::Turn turn(turnstile); }), {"limit of 4"}));
  first.reset();
  others.clear();
  EXPECT_EQ(order, "abc");
  EXPECT_EQ(turnstile.load(), 0U);
}

}  // namespace
}  // namespace detector::server
