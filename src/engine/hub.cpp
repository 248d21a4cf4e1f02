#include "engine/hub.h"

#include <algorithm>
#include <cstddef>
#include <string_view>
#include <vector>

#include "base/download.h"
#include "base/environment.h"
#include "base/error.h"
#include "base/sha.h"
#include "base/text.h"
#include "base/url.h"
#include "darknet/paths.h"
#include "darknet/text_file.h"

namespace detector {
namespace {

constexpr std::string_view kPrefix = "hf:";

struct HubFile {
  std::string repository;  // With its owner.
  std::string revision;    // As it stands in an address, where its slashes are %2F.
  std::string file;
};

bool is_visible_ascii(char letter) { return letter > ' ' && letter <= '~'; }

// Such a part can neither lead out of a folder nor break a message.
bool is_file_name(std::string_view part) {
  const auto is_odd = [](char letter) { return static_cast<unsigned char>(letter) < ' ' || letter == '\\'; };
  return !part.empty() && part != "." && part != ".." && std::none_of(part.begin(), part.end(), is_odd);
}

bool is_identifier(const std::string& part) { return is_file_name(part) && percent_encoded(part) == part; }

bool is_revision(std::string revision) {
  for (std::size_t at = 0; (at = revision.find("%2F")) != std::string::npos;) revision.replace(at, 3, "-");
  return is_identifier(revision);
}

HubFile parse(const std::string& name) {
  std::vector<std::string> parts(1);
  for (const char letter : name.substr(kPrefix.size())) {
    if (letter == '/') {
      parts.emplace_back();
    } else {
      parts.back() += letter;
    }
  }
  if (parts.size() >= 3 && is_identifier(parts[0]) && std::all_of(parts.begin() + 2, parts.end(), is_file_name)) {
    const std::size_t at = parts[1].find('@');
    const std::string repository = parts[1].substr(0, at);
    const std::string revision = at == std::string::npos ? "main" : parts[1].substr(at + 1);
    const std::string file = name.substr(kPrefix.size() + parts[0].size() + parts[1].size() + 2);
    if (is_identifier(repository) && is_revision(revision)) return {parts[0] + "/" + repository, revision, file};
  }
  throw Error(darknet::quote(name) + " does not name a file on Hugging Face",
              "write hf:OWNER/REPOSITORY/FILE or hf:OWNER/REPOSITORY@REVISION/FILE, without .. in it");
}

// Neither variable's value may appear in a message before it is known to hold no secret.
std::string endpoint() {
  std::string url(darknet::trim(environment("HF_ENDPOINT")));
  if (url.empty()) return "https://huggingface.co";
  if (url.find('@') != std::string::npos) {
    throw Error("HF_ENDPOINT holds a user name or a password", "take it out, and put a token into HF_TOKEN");
  }
  if (origin_of(url).rfind("https://", 0) != 0 && !is_loopback_http(url)) {
    throw Error("HF_ENDPOINT is " + darknet::quote(url), "give an https:// address, or an http:// one on this machine");
  }
  return url.erase(url.find_last_not_of('/') + 1);
}

std::string token() {
  std::string text(darknet::trim(environment("HF_TOKEN")));
  if (std::all_of(text.begin(), text.end(), is_visible_ascii)) return text;
  throw Error("HF_TOKEN holds a space or another character that no token has", "copy the token again");
}

[[noreturn]] void fail_refused(const std::string& name, const HubFile& wanted, const Resource& resource,
                               HttpReply& reply) {
  const std::string& code = reply.headers["x-error-code"];
  const bool anonymous = resource.token.empty();
  const auto error = [&](const std::string& cause, const std::string& remedy) {
    return Error({name}, concat(cause, " (status ", reply.status, " from ", origin_of(resource.url), ")"), remedy);
  };
  if (code == "GatedRepo") {
    throw error(wanted.repository + " is gated",
                "accept its terms on its page, and set HF_TOKEN to that account's token");
  }
  if (reply.status == 401) {  // The hub does not tell strangers which repositories exist.
    throw anonymous ? error(wanted.repository + " does not exist or is private", "check its name, or set HF_TOKEN")
                    : error("HF_TOKEN was not accepted for " + wanted.repository,
                            "check the repository's name, and that the token is still valid");
  }
  if (reply.status == 403) {
    throw error("access to " + wanted.repository + " is denied",
                anonymous ? "set HF_TOKEN to a token that may read it" : "check that HF_TOKEN may read it");
  }
  if (reply.status != 404)
    throw error("the server gave no file", "try again later, and check HF_ENDPOINT if it is set");
  if (code == "RevisionNotFound") {
    throw error(concat(wanted.repository, " has no revision ", wanted.revision), "give a branch, a tag or a commit");
  }
  throw error(code == "EntryNotFound" ? concat(wanted.repository, " has no file ", wanted.file)
                                      : "there is no such repository or file",
              "check the name, with its folders and letter case, in the repository's list of files");
}

// The hub announces the SHA-256 of a large file. A small one has Git's id there instead, or nothing.
std::string announced_sha256(HttpReply& reply) {
  std::string tag = lower_case(reply.headers["x-linked-etag"]);
  if (tag.rfind("w/", 0) == 0) tag.erase(0, 2);
  tag.erase(std::remove(tag.begin(), tag.end(), '"'), tag.end());
  return tag.size() == kSha256Digits && tag.find_first_not_of("0123456789abcdef") == std::string::npos ? tag : "";
}

}  // namespace

bool is_hub_name(const std::string& word) { return word.rfind(kPrefix, 0) == 0 && !darknet::path_exists(word); }

std::string hub_cache_path(const std::string& name) {
  const HubFile wanted = parse(name);
  return concat("hf/", wanted.repository, "/", wanted.revision, "/", wanted.file);
}

void pull_from_hub(const std::string& name, const std::string& path, const TransferProgress& progress,
                   const LogSink& log) {
  const HubFile wanted = parse(name);
  const Resource resource = {
      concat(endpoint(), "/", wanted.repository, "/resolve/", wanted.revision, "/", percent_encoded(wanted.file)),
      token()};
  HttpReply reply = https_head(resource, progress);
  if (reply.status >= 400) fail_refused(name, wanted, resource, reply);
  const std::string checksum = announced_sha256(reply);
  if (checksum.empty()) inform(log, name + ": the server announces no SHA-256, so the contents cannot be checked");
  download({resource}, checksum, path, progress, log);
}

}  // namespace detector
