#pragma once

#include "core/formats/tensorflow/Source.h"

namespace backstep::tensorflow {

/// A TensorList or TensorArray has places that are not written yet, which a list of ours has not. So the list holds
/// the places up to the last that is written, and the rest is known here.
struct ListFacts {
    /// The number of places that were reserved, if any were.
    Value* reserved = nullptr;
    /// The shape of an element, with -1 for a size that is unknown. Null where the rank is.
    Value* elementShape = nullptr;
    /// The elements as one tensor, while they are those that it was cut into.
    Value* stacked = nullptr;
};

class Lists {
public:
    ListFacts of(const Value* list) const;
    /// Marks it as a list, and gives it back.
    Value* note(Value* list, const ListFacts& facts);

    /// Appends `element`, for now. `finishWrites` puts that right where `index` may be another place than the end.
    Value* write(const Source& source, Value* list, Value* index, Value* element);
    /// When all loops are whole, and so their counters known.
    void finishWrites(Folder& folder);

private:
    struct Write {
        Node* node;
        Value* index;
        Builder builder;
    };

    std::optional<std::int64_t> knownLength(const Value* list) const;
    bool appends(const Write& write, Folder& folder) const;

    std::map<ValueId, ListFacts> m_facts;
    std::vector<Write> m_writes;
    /// Of the lists that straight code has filled so far.
    std::map<ValueId, std::int64_t> m_lengths;
};

} // namespace backstep::tensorflow
