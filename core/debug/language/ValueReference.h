#pragma once

#include "core/debug/language/Scanner.h"
#include "core/debug/session/Session.h"

namespace backstep {

/// `[grad] NAME[@TRIPS]`. It points into the graph. The name of a variable of the source program means another value
/// at each position, so it has neither `value` nor `node` until it is resolved.
struct ValueReference {
    std::string name;
    /// The value of that name, else the only result of the node of that name, else null.
    const Value* value = nullptr;
    /// The node of that name, or the one that defines the value.
    const Node* node = nullptr;
    Pass pass = Pass::Forward;
    std::optional<Dims> trips;
    bool isVariable = false;
    /// It is a name from before loops were rolled, such as `sin_21`, and `trips` are part of what it means.
    bool isFormerName = false;

    /// With a variable replaced by the value that it holds here, or on its trips. Unless trips were typed, it has them
    /// only if the value is out of scope.
    ValueReference resolvedIn(Session& session) const;
    /// With a variable replaced by the value that is assigned to it most often.
    ValueReference overAllTrips(const Session& session) const;
    const Value& requireValue() const;
    /// "grad h@4,1"
    std::string toString() const;

    /// Just after it is computed, or its gradient is complete. Trips that it leaves out are the current ones.
    Position positionIn(const Session& session) const;
    /// Goes to `positionIn`. If the run passes that by, comes back and fails.
    Stop seekIn(Session& session) const;
    /// Looks from here; or, if it has trips, goes there to look and comes back.
    void visit(Session& session, const std::function<void()>& look) const;
    Datum read(Session& session) const;
};

/// The names of the graph's values and nodes and of the source program's variables, sorted.
std::vector<std::string> namesIn(const Graph& graph);
/// The length of the longest name that `text` begins with, or 0. Knowing the names is what lets
/// `/cell/Add_output_0/2` be typed without quotes.
std::size_t matchName(const Graph& graph, std::string_view text);

/// Takes the word `grad` if something follows that it can apply to.
bool acceptGrad(Scanner& scanner);
ValueReference parseReference(Scanner& scanner, const Graph& graph);
/// For commands that are not about one trip. It lets a former name pass.
void refuseTrips(const ValueReference& reference, std::string_view advice);

/// A name as commands spell it: in quotes if it is odd.
std::string quoteName(std::string_view name);

} // namespace backstep
