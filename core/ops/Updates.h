#pragma once

#include <string_view>

/// A run changes nothing that a model stores. What its forward pass would write is said by nodes that only training
/// acts on:
///
///   update(parameter, value)             After a step, the parameter holds the value.
///   update(parameter) {unsupported}      The forward pass changes it, in a way that the graph cannot follow.
///   update() {attribute, unsupported}    The same for an attribute of a module that is no parameter.
namespace backstep::op {

inline constexpr std::string_view Update = "update";
/// The key path that an `update` without a parameter is about.
inline constexpr std::string_view updatedAttribute = "attribute";

} // namespace backstep::op
