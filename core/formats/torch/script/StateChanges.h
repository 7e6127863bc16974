#pragma once

#include "core/formats/torch/script/Context.h"

namespace backstep::script {

/// Finds what `forward` has changed in the modules, and says it in `update` nodes.
class StateChanges {
public:
    explicit StateChanges(Context& context) : m_context(context) {}

    // These take what the modules hold before the run.
    /// `isListed` says whether the state dict has it.
    void watchTensor(const Symbol& reference, const std::string& path, bool isListed);
    void watchAttributes(int object);

    void appendUpdates();

private:
    struct WatchedTensor {
        Symbol reference;
        /// A parameter, or a literal.
        Value* value = nullptr;
        std::string path;
        bool isListed = false;
        /// What the attributes that held it now hold.
        Symbols holders;
    };

    struct WatchedAttribute {
        int object = -1;
        std::string name;
        Symbol value;
        /// Of a list or a dict.
        Symbol content;
    };

    /// The contents of the tensor after the run. Fails where they are not known.
    Value* finalValueOf(const WatchedTensor& tensor);
    /// False if it has not changed.
    bool appendUpdate(const WatchedTensor& tensor);
    void compareAttribute(const WatchedAttribute& attribute);
    void append(const std::string& path, ArrayRef<Value*> inputs, const std::string& whyUnsupported = {});

    Context& m_context;
    /// By cell.
    std::map<int, WatchedTensor> m_tensors;
    std::vector<WatchedAttribute> m_attributes;
};

} // namespace backstep::script
