#pragma once

#include <iterator>

namespace backstep {

/// A container's size as the `int` that positions and ids are counted in.
template <typename Container>
int countOf(const Container& container)
{
    return static_cast<int>(std::size(container));
}

/// Joins lambdas into one visitor for `std::visit`.
template <typename... Cases>
struct Overloaded : Cases... {
    using Cases::operator()...;
};
template <typename... Cases>
Overloaded(Cases...) -> Overloaded<Cases...>;

} // namespace backstep
