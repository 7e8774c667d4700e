#pragma once

#include <stdexcept>

namespace boxwood {

/// An error that the user can fix. The message names the offending value, its location and the remedy.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// An invalid table, file or model.
class InputError : public Error {
 public:
  using Error::Error;
};

/// An option that is out of range or contradicts another.
class OptionError : public Error {
 public:
  using Error::Error;
};

/// Thrown when the caller has requested cancellation.
class Cancelled : public std::runtime_error {
 public:
  Cancelled() : std::runtime_error("interrupted") {}
};

}  // namespace boxwood
