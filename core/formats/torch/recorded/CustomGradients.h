#pragma once

#include "core/formats/torch/recorded/Context.h"

namespace backstep::recorded {

/// Turns `autograd.Function`s and hooks into `custom_gradient` nodes. A node is made where its forward part runs, and
/// its backward block is filled when the recording gets there.
class CustomGradients {
public:
    explicit CustomGradients(Context& context);

    /// Puts the hooks of a value around it. It is to be called when the value is defined, since a hook also acts on
    /// the gradients of uses before it was registered.
    void applyHooks(int value);
    /// Remembers what a leaf from outside stands for, for `accumulate`.
    void noteLeaf(int value);

    void begin(const Function& function);
    void begin(const Gradient& gradient);
    void accumulate(const Accumulate& accumulation);
    void end(const End& end);
    /// Whether the events are those of a block that adds nothing, such as the same one in a later backward pass.
    bool isSkipping() const { return !m_open.empty() && m_open.back().isSkipped; }
    /// To be called before a write to `value`. One that a backward block makes does not outlast the block.
    void beforeWrite(int value);

    /// Makes every value reach its uses, and gives the nodes whose gradient was never computed a refusal. Returns
    /// whether there are any of those.
    bool finish();

private:
    struct Application {
        Node* node = nullptr;
        std::string name;
        /// For each input of the node that was an argument: its position among the arguments, and its value.
        std::vector<std::pair<int, int>> arguments;
        /// For each result of the Function: the output of the node, or -1.
        std::vector<int> outputs;
        /// How many blocks have gone into the backward block. A module's hooks have two.
        int parts = 0;
        /// What the latest of them returned.
        std::vector<int> returned;
    };

    struct OpenBlock {
        /// Null for a Function within another block, whose calls stay where they are.
        Application* application = nullptr;
        bool isBackward = false;
        bool isSkipped = false;
        /// What the tensors that the block has written to held before it.
        std::vector<std::pair<VariablePtr, aten::Symbol>> overwritten;
    };

    Node* appendNode(const std::string& name, const std::vector<Value*>& inputs) const;
    void endFunction(Application* application, const End& end);
    void endGradient(Application& application, const End& end);
    Value* gradientFor(int operand, int gradient) const;

    Context& m_context;
    std::map<std::int64_t, Application> m_functions;
    std::map<std::int64_t, Application> m_hooks;
    /// By value: the events of the hooks that change its gradient, in order.
    std::map<int, std::vector<int>> m_hookEvents;
    std::map<int, Value*> m_leaves;
    std::vector<OpenBlock> m_open;
};

} // namespace backstep::recorded
