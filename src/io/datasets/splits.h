// A data set's splits, and the choice among them.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/dataset.h"

namespace detector::io {

/// Where folders are nested, the later role wins.
enum class Role { none, train, valid, test };

/// What a split of that name is for: val, valid, Validation and val2017 are all for one thing.
Role role_of(std::string_view name);

/// Whether the purpose calls for the training split.
inline bool learns(Purpose purpose) { return purpose == Purpose::anchors || purpose == Purpose::train; }

struct Split {
  std::string name;
  /// Adds the pictures to a data set that has the classes which the user named, if any. Throws Error.
  std::function<void(Dataset&)> read;
  bool present = true;  ///< Not so if a data.yaml names pictures that are nowhere.
};

struct Splits {
  std::string source;  ///< The file or folder, for messages.
  std::vector<Split> all;
  std::optional<Split> named;     ///< What the user's words named outright.
  std::optional<Split> fallback;  ///< What serves if no split has the role that is wanted.

  /// By its name in any letter case, or else by that name's role. Throws an Error that lists the others.
  const Split& called(const std::string& name) const;

  /// The first that has the role, or null. `trainval` comes after the others.
  const Split* with_role(Role role) const;

  /// The training split, or the validation split, or in its place the test split; or null.
  const Split* for_purpose(Purpose purpose) const;

  /// For a user who named none. Throws Error.
  const Split& usual(Purpose purpose) const;
};

}  // namespace detector::io
