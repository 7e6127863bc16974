#include "tests/canvas/Fixtures.h"

#include "core/formats/Model.h"
#include "core/ir/Text.h"
#include "tests/support/Suite.h"

#include <QApplication>

namespace backstep::test {
namespace {

const bool usesWidgets = [] {
    applicationFactory() = [](int& argc, char** argv) {
        qputenv("QT_QPA_PLATFORM", "offscreen");
        return std::make_unique<QApplication>(argc, argv);
    };
    return true;
}();

class GraphGrower {
public:
    GraphGrower(std::mt19937& random, int nodeCount) : m_random(random), m_remaining(nodeCount) {}

    void fill(Block& block, std::vector<Value*> scope, int count)
    {
        scope.insert(scope.end(), block.inputs().begin(), block.inputs().end());
        std::string module;
        for (; count > 0 && m_remaining > 0; --count, --m_remaining) {
            if (below(4) == 0)
                module = std::array{"", "", "a", "a.0", "a.1", "b.c.d"}.at(below(6));
            Node* node = append(block, scope);
            node->setProvenance({.modulePath = module});
            for (Block* inner : node->blocks())
                fill(*inner, scope, below(12));
            scope.insert(scope.end(), node->outputs().begin(), node->outputs().end());
        }
        for (int position = 0; position < std::ssize(block.outputs()); ++position)
            block.replaceOutput(position, pick(block, scope));
    }

private:
    int below(int limit) { return static_cast<int>(m_random() % limit); }

    /// Mostly a recent value, as in real programs.
    Value* pick(const Block& block, const std::vector<Value*>& scope)
    {
        const int size = static_cast<int>(scope.size());
        return below(60) == 0 ? block.graph()->missing()
                              : scope[size - 1 - below(below(8) == 0 ? size : std::min(size, 3))];
    }

    Node* append(Block& block, const std::vector<Value*>& scope)
    {
        Value* first = pick(block, scope);
        Value* second = pick(block, scope);
        switch (below(30)) {
        case 0: return block.append(op::While, {first, second});
        case 1: return block.append(op::If, {first}, {}, 2);
        case 2: return block.append(op::Call, {first});
        case 3:
        case 4: return block.append(op::Constant, {}, {{"value", Tensor::scalar(std::int64_t{below(3)})}});
        case 5: return block.append("split", {first}, {}, 3);
        default: break;
        }
        const std::array unary{"tanh", "shape", "identity", "not", "squeeze", "list", "cast", "no_such_operator"};
        const std::array binary{"add", "sub", "matmul", "less", "gather", "slice", "list_insert", "concat"};
        return below(2) == 0 ? block.append(unary.at(below(8)), {first})
                             : block.append(binary.at(below(8)), {first, second});
    }

    std::mt19937& m_random;
    int m_remaining;
};

} // namespace

std::shared_ptr<const Graph> trackerGraph()
{
    return parseGraph(R"(
        graph tracker(%xs = f32[3,2]{1, 2, 0, 0, 3, 4}, %h0 = f32[2]{0.5}, param %cell.weight = f32[2]{2}) {
            %length = gather(shape(%xs) @shape, 0) @length
            %trips, %last, %path = while(0, %h0, 0.0) @steps {
                cond(%i, %h, %total) { return less(%i, %length) @test }
                body(%i, %h, %total) {
                    %x = gather(%xs, %i) @frame
                    %mixed = mul(%h, %cell.weight) @mixed in cell
                    %gate = tanh(%mixed) @gate in cell
                    %push = mul(%gate, %x) @push in cell
                    %new = add(%h, %push) @new in cell
                    %move = sub(%new, %h) @sub
                    %distance = sqrt(reduce_sum(pow(%move, 2.0) @square, keepdims=0) @sum) @sqrt
                    return add(%i, 1) @count, %new, add(%total, %distance) @add
                }
            }
            return %path
        })");
}

std::shared_ptr<const Graph> randomGraph(std::mt19937& random, int nodeCount)
{
    auto graph = std::make_shared<Graph>("random");
    Block& root = *graph->root();
    root.addInput("w")->setStored(Stored{Tensor::scalar(1.0F), true});
    for (const char* name : {"x", "y"}) {
        root.addInput(name);
        root.registerOutput(graph->missing());
    }
    GraphGrower(random, nodeCount).fill(root, {}, nodeCount);
    return graph;
}

std::shared_ptr<const Graph> programCase(const std::string& name)
{
    return loadModel(BACKSTEP_TEST_DATA "/cases/programs/" + name + "/model.onnx");
}

} // namespace backstep::test
