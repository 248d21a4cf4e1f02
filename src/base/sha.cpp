// FIPS 180-4, sections 6.1 and 6.2.
#include "base/sha.h"

#include <array>
#include <cstdint>
#include <string_view>

#include "base/files.h"

namespace detector {
namespace {

using Sha1State = std::array<std::uint32_t, 5>;
using Sha256State = std::array<std::uint32_t, 8>;

constexpr std::size_t kBlockBytes = 64;

// The fractions of the cube roots of the first 64 primes.
constexpr std::uint32_t kSha256Rounds[] = {
    0x428A2F98U, 0x71374491U, 0xB5C0FBCFU, 0xE9B5DBA5U, 0x3956C25BU, 0x59F111F1U, 0x923F82A4U, 0xAB1C5ED5U,
    0xD807AA98U, 0x12835B01U, 0x243185BEU, 0x550C7DC3U, 0x72BE5D74U, 0x80DEB1FEU, 0x9BDC06A7U, 0xC19BF174U,
    0xE49B69C1U, 0xEFBE4786U, 0x0FC19DC6U, 0x240CA1CCU, 0x2DE92C6FU, 0x4A7484AAU, 0x5CB0A9DCU, 0x76F988DAU,
    0x983E5152U, 0xA831C66DU, 0xB00327C8U, 0xBF597FC7U, 0xC6E00BF3U, 0xD5A79147U, 0x06CA6351U, 0x14292967U,
    0x27B70A85U, 0x2E1B2138U, 0x4D2C6DFCU, 0x53380D13U, 0x650A7354U, 0x766A0ABBU, 0x81C2C92EU, 0x92722C85U,
    0xA2BFE8A1U, 0xA81A664BU, 0xC24B8B70U, 0xC76C51A3U, 0xD192E819U, 0xD6990624U, 0xF40E3585U, 0x106AA070U,
    0x19A4C116U, 0x1E376C08U, 0x2748774CU, 0x34B0BCB5U, 0x391C0CB3U, 0x4ED8AA4AU, 0x5B9CCA4FU, 0x682E6FF3U,
    0x748F82EEU, 0x78A5636FU, 0x84C87814U, 0x8CC70208U, 0x90BEFFFAU, 0xA4506CEBU, 0xBEF9A3F7U, 0xC67178F2U};

std::uint32_t rotate_left(std::uint32_t word, int bits) { return word << bits | word >> (32 - bits); }
std::uint32_t rotate_right(std::uint32_t word, int bits) { return rotate_left(word, 32 - bits); }

template <std::size_t Rounds>
std::array<std::uint32_t, Rounds> schedule_from(std::string_view block) {
  std::array<std::uint32_t, Rounds> words{};
  for (std::size_t i = 0; i < kBlockBytes; ++i) words[i / 4] = words[i / 4] << 8 | static_cast<std::uint8_t>(block[i]);
  return words;
}

void add_block(Sha1State& state, std::string_view block) {
  auto words = schedule_from<80>(block);
  for (int t = 16; t < 80; ++t) words[t] = rotate_left(words[t - 3] ^ words[t - 8] ^ words[t - 14] ^ words[t - 16], 1);
  Sha1State sums = state;
  for (int t = 0; t < 80; ++t) {
    const auto [a, b, c, d, e] = sums;
    const std::uint32_t mixed = t < 20   ? ((b & c) | (~b & d)) + 0x5A827999U
                                : t < 40 ? (b ^ c ^ d) + 0x6ED9EBA1U
                                : t < 60 ? ((b & c) | (b & d) | (c & d)) + 0x8F1BBCDCU
                                         : (b ^ c ^ d) + 0xCA62C1D6U;
    sums = {rotate_left(a, 5) + mixed + e + words[t], a, rotate_left(b, 30), c, d};
  }
  for (std::size_t i = 0; i < state.size(); ++i) state[i] += sums[i];
}

void add_block(Sha256State& state, std::string_view block) {
  auto words = schedule_from<64>(block);
  for (int t = 16; t < 64; ++t) {
    const std::uint32_t early = words[t - 15];
    const std::uint32_t late = words[t - 2];
    words[t] = words[t - 16] + (rotate_right(early, 7) ^ rotate_right(early, 18) ^ early >> 3) + words[t - 7] +
               (rotate_right(late, 17) ^ rotate_right(late, 19) ^ late >> 10);
  }
  Sha256State sums = state;
  for (int t = 0; t < 64; ++t) {
    const auto [a, b, c, d, e, f, g, h] = sums;
    const std::uint32_t first = h + (rotate_right(e, 6) ^ rotate_right(e, 11) ^ rotate_right(e, 25)) +
                                ((e & f) ^ (~e & g)) + kSha256Rounds[t] + words[t];
    const std::uint32_t second =
        (rotate_right(a, 2) ^ rotate_right(a, 13) ^ rotate_right(a, 22)) + ((a & b) ^ (a & c) ^ (b & c));
    sums = {first + second, a, b, c, d + first, e, f, g};
  }
  for (std::size_t i = 0; i < state.size(); ++i) state[i] += sums[i];
}

/// Returns what is left after the last whole block.
template <class State>
std::string_view add_blocks(State& state, std::string_view bytes) {
  for (; bytes.size() >= kBlockBytes; bytes.remove_prefix(kBlockBytes)) add_block(state, bytes);
  return bytes;
}

template <class State>
std::string digest_of_file(const std::string& path, State state) {
  constexpr std::size_t kPieceBytes = 1024 * kBlockBytes;
  const RandomAccessFile file(path);
  std::string tail;
  for (std::size_t at = 0; at < file.size(); at += kPieceBytes)
    tail = add_blocks(state, file.read_up_to(at, kPieceBytes));
  tail += '\x80';
  const std::uint64_t bits = std::uint64_t{file.size()} * 8;
  while ((tail.size() + sizeof bits) % kBlockBytes != 0) tail += '\0';
  for (int shift = 56; shift >= 0; shift -= 8) tail += static_cast<char>(bits >> shift);
  add_blocks(state, tail);

  std::string digits;
  for (const std::uint32_t word : state) {
    for (int shift = 28; shift >= 0; shift -= 4) digits += "0123456789abcdef"[word >> shift & 15];
  }
  return digits;
}

}  // namespace

std::string sha1_of_file(const std::string& path) {
  return digest_of_file(path, Sha1State{0x67452301U, 0xEFCDAB89U, 0x98BADCFEU, 0x10325476U, 0xC3D2E1F0U});
}

std::string sha256_of_file(const std::string& path) {
  return digest_of_file(path, Sha256State{0x6A09E667U, 0xBB67AE85U, 0x3C6EF372U, 0xA54FF53AU, 0x510E527FU, 0x9B05688CU,
                                          0x1F83D9ABU, 0x5BE0CD19U});
}

}  // namespace detector
