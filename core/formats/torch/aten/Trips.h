#pragma once

#include "core/formats/torch/aten/Emitter.h"

namespace backstep::aten {

struct Trip {
    /// Tensors or TensorLists, each with the dtype and rank that it started with.
    Symbols state;
    /// From one trip, tensors. From the whole loop, a TensorList of each.
    Symbols collected;
};

using TripFunction = std::function<Trip(const Emitter& body, const Symbol& counter, const Symbols& state)>;

/// A `while` of `count` trips that carries a counter from 0, the state, and the lists that it collects.
/// It is named `name`. With `collectsBackwards`, the last trip's tensor is first in its list.
Trip repeatTrips(const Emitter& emit, std::string_view name, const Symbol& count, const Symbols& initial,
                 const TripFunction& trip, bool collectsBackwards = false);

} // namespace backstep::aten
