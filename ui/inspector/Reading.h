#pragma once

#include "core/debug/session/Session.h"
#include "core/tensor/Statistics.h"

#include <QString>

namespace backstep::ui {

/// A value or its gradient, as the inspector shows it.
struct Reading {
    /// Undefined where there is nothing to show, and `absence` says why.
    Tensor tensor;
    QString absence;
    Statistics statistics;
    /// Where `tensor` is an element of a list.
    std::optional<TensorList> list;

    /// On the session's thread. `element` is clamped to the list, if it is one.
    static Reading of(Session& session, ValueId value, Pass pass, std::int64_t element);

    /// The magnitude of the largest finite element.
    double scale() const;
    /// The tensor, or all the elements of the list, named after `name`.
    NamedTensors arrays(const std::string& name) const;
};

} // namespace backstep::ui
