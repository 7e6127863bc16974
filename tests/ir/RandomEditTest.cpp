#include "core/ir/Lint.h"
#include "core/ir/Text.h"
#include "tests/support/Suite.h"

#include <rapidcheck.h>

#include <numeric>
#include <random>

namespace backstep::test {
namespace {

/// Makes one edit for each seed, so that RapidCheck shrinks a failure by dropping edits.
class RandomEditor {
public:
    RandomEditor(Graph& graph, unsigned seed) : m_graph(graph), m_random(seed) {}

    /// False if the edit was refused.
    bool edit()
    {
        std::vector<Block*> blocks{m_graph.root()};
        forEachNode(*m_graph.root(),
                    [&](Node& node) { blocks.insert(blocks.end(), node.blocks().begin(), node.blocks().end()); });
        Block& block = *pick(blocks);
        try {
            if (const int choice = below(10); choice < 4 || block.nodes().empty())
                addNode(block);
            else if (choice < 7)
                editBlock(block, *pick(blocks));
            else
                editNode(*pick(block.nodes()));
        } catch (const Error&) {
            return false;
        }
        return true;
    }

private:
    int below(std::size_t limit) { return static_cast<int>(m_random() % std::max<std::size_t>(limit, 1)); }

    template <typename T>
    T pick(const std::vector<T>& choices)
    {
        return choices[below(choices.size())];
    }

    std::string text()
    {
        std::string bytes(1 + below(4), ' ');
        std::ranges::generate(bytes, [&] { return static_cast<char>(m_random()); });
        const std::vector<std::string> awkward{"x",      "x.1",     "12",    "tanh", "tanh.1", "return",
                                               "from",   "at",      "none",  "nan",  "f32",    "list",
                                               "floats", "strides", "value", "...",  "a\\",    "_"};
        return below(3) == 0 ? bytes : pick(awkward);
    }

    DType dtype() { return static_cast<DType>(below(5)); }

    /// Any bits at all.
    Tensor tensor(DType type, const Dims& sizes)
    {
        Tensor result = Tensor::uninitialized(type, sizes);
        const std::vector<unsigned> extremes{0, 0x7f, 0x80, 0xff};
        for (std::byte& byte : result.writableBytes())
            byte = static_cast<std::byte>((below(2) == 0 ? m_random() : pick(extremes)) &
                                          (type == DType::Bool ? 1 : 0xff));
        return result;
    }

    Tensor tensor() { return tensor(dtype(), pick<Dims>({{}, {}, {1}, {0, 2}, {3, 4}})); }

    Type type()
    {
        const Type full = Type::of(tensor().layout());
        const Type named{Type::Kind::Tensor, dtype(), std::vector<Dim>{{std::nullopt, text()}, {2, text()}, {}}};
        const Type element = pick<Type>({{}, full, named, full.merged(Type::of(tensor().layout()))});
        return below(4) == 0 ? Type::listOf(element) : element;
    }

    Attribute attribute()
    {
        return pick<Attribute>({tensor(DType::Int64, {}).toInts()[0], tensor(DType::Float64, {}).item(), text(),
                                tensor(DType::Int64, {below(3)}).toInts(),
                                tensor(DType::Float64, {below(3)}).toDoubles(), tensor()});
    }

    /// One that the end of `block` may read.
    Value* visibleValue(const Block& block)
    {
        std::vector<Value*> values{m_graph.missing(), m_graph.none()};
        const Node* limit = nullptr;
        for (const Block* scope = &block; scope; limit = scope->owner(), scope = limit ? limit->block() : nullptr) {
            values.insert(values.end(), scope->inputs().begin(), scope->inputs().end());
            for (auto node = scope->nodes().begin(); node != scope->nodes().end() && *node != limit; ++node)
                values.insert(values.end(), (*node)->outputs().begin(), (*node)->outputs().end());
        }
        return pick(values);
    }

    std::vector<int> permutation(std::size_t count)
    {
        std::vector<int> order(count);
        std::iota(order.begin(), order.end(), 0);
        std::ranges::shuffle(order, m_random);
        return order;
    }

    void addNode(Block& block)
    {
        std::vector<Value*> inputs(below(3));
        std::ranges::generate(inputs, [&] { return visibleValue(block); });
        const auto op = pick<std::string>({"while", "if", "call", "custom_gradient", "tanh", "constant", text()});
        if (op == op::Constant)
            block.prependNode(m_graph.create(op, {}, {{"value", tensor()}}));
        else
            block.append(op, inputs, {}, below(3));
    }

    void editBlock(Block& block, const Block& other)
    {
        const int input = below(block.inputs().size() + 1);
        const int output = below(block.outputs().size() + 1);
        switch (below(12)) {
        case 0: block.insertInput(input, text())->setType(type()); break;
        case 1: block.eraseInput(input); break;
        case 2: block.permuteInputs(permutation(block.inputs().size())); break;
        case 3: block.insertOutput(output, visibleValue(block)); break;
        case 4: block.replaceOutput(output, visibleValue(block)); break;
        case 5: block.eraseOutput(output); break;
        case 6: block.permuteOutputs(permutation(block.outputs().size())); break;
        case 7: below(2) == 0 ? block.removeAllInputs() : block.removeAllOutputs(); break;
        case 8: block.cloneFrom(other, [&](Value*) { return visibleValue(block); }); break;
        case 9: block.remapTypes([&](const Type&) { return type(); }); break;
        case 10: m_graph.root()->addInput(text())->setStored(Stored{tensor(), below(2) == 0, below(2) == 0}); break;
        default: block.clear();
        }
    }

    void editNode(Node& node)
    {
        Value* anyValue = m_graph.value(below(m_graph.valueIdLimit()));
        switch (below(10)) {
        case 0: node.destroy(); break;
        case 1: node.addInput(m_graph.missing()); break;
        case 2: node.eraseInput(below(node.inputs().size())); break;
        case 3: node.addOutput()->setImportedName(text()); break;
        case 4: node.eraseOutput(below(node.outputs().size())); break;
        case 5: node.setName(text()); break;
        case 6: node.setAttribute(text(), attribute()); break;
        case 7:
            node.setProvenance({pick<std::string>({"", text()}), text(), pick<std::string>({"", text()}), below(2)});
            break;
        default: node.connect(below(node.inputs().size()), anyValue ? anyValue : visibleValue(*node.block()));
        }
    }

    Graph& m_graph;
    std::mt19937 m_random;
};

bool sameAttribute(const Attribute& left, const Attribute& right)
{
    const auto bitsOf = [](const std::vector<double>& values) {
        return Tensor::fromDoubles(DType::Float64, {std::ssize(values)}, values);
    };
    const auto equalsRight = Overloaded{
        [&](const Tensor& tensor) { return sameBits(tensor, std::get<Tensor>(right)); },
        [&](double value) { return sameBits(Tensor::scalar(value), Tensor::scalar(std::get<double>(right))); },
        [&](const std::vector<double>& values) {
            return sameBits(bitsOf(values), bitsOf(std::get<std::vector<double>>(right)));
        },
        [&]<typename T>(const T& value) { return value == std::get<T>(right); }};
    return left.index() == right.index() && std::visit(equalsRight, left);
}

bool sameValue(const Value* left, const Value* right)
{
    const Stored absent{Tensor::scalar(false)};
    const Stored a = left->stored().value_or(absent);
    const Stored b = right->stored().value_or(absent);
    return left->name() == right->name() && left->type() == right->type() && !left->node() == !right->node() &&
           !left->stored() == !right->stored() && sameBits(a.tensor, b.tensor) && a.isParameter == b.isParameter &&
           a.isFrozen == b.isFrozen;
}

/// Field by field, so that what the printer forgot cannot hide.
bool sameBlock(const Block* left, const Block* right)
{
    const auto sameEntry = [](const auto& a, const auto& b) {
        return a.first == b.first && sameAttribute(a.second, b.second);
    };
    const auto sameNode = [&](const Node* a, const Node* b) {
        return a->op() == b->op() && a->name() == b->name() && a->provenance() == b->provenance() &&
               std::ranges::equal(a->attributes(), b->attributes(), sameEntry) &&
               std::ranges::equal(a->inputs(), b->inputs(), sameValue) &&
               std::ranges::equal(a->outputs(), b->outputs(), sameValue) &&
               std::ranges::equal(a->blocks(), b->blocks(), sameBlock);
    };
    return std::ranges::equal(left->inputs(), right->inputs(), sameValue) &&
           std::ranges::equal(left->nodes(), right->nodes(), sameNode) &&
           std::ranges::equal(left->outputs(), right->outputs(), sameValue);
}

std::vector<unsigned> editSeeds()
{
    return *rc::gen::container<std::vector<unsigned>>(rc::gen::resize(100, rc::gen::arbitrary<unsigned>()));
}

} // namespace

class RandomEditTest : public QObject {
    Q_OBJECT

private slots:
    void editsKeepLintCleanOrChangeNothing()
    {
        QVERIFY(rc::check([] {
            Graph graph;
            for (const unsigned seed : editSeeds()) {
                const auto before = graph.clone();
                if (!RandomEditor(graph, seed).edit())
                    RC_ASSERT(sameBlock(graph.root(), before->root()));
                for (const Problem& problem : lint(graph))
                    RC_FAIL(problem.message + " in\n" + printGraph(graph));
            }
        }));
    }

    void textGivesBackTheSameGraph()
    {
        QVERIFY(rc::check([] {
            Graph graph(*rc::gen::arbitrary<std::string>());
            for (const unsigned seed : editSeeds())
                RandomEditor(graph, seed).edit();
            RC_LOG() << printGraph(graph);
            const auto parsed = parseGraph(printGraph(graph));
            RC_ASSERT(parsed->name() == graph.name());
            RC_ASSERT(sameBlock(parsed->root(), graph.root()));
            RC_ASSERT(lint(*parsed).empty());
        }));
    }

    void damagedTextIsReadOrRefusedWithAPlace()
    {
        QVERIFY(rc::check([] {
            Graph graph;
            for (const unsigned seed : editSeeds())
                RandomEditor(graph, seed).edit();
            std::string text = printGraph(graph);
            text.erase(*rc::gen::resize(100, rc::gen::inRange<std::size_t>(0, text.size())), *rc::gen::inRange(1, 20));
            try {
                RC_ASSERT(lint(*parseGraph(text, "m.bir")).empty());
            } catch (const Error& error) {
                RC_ASSERT(std::string(error.what()).starts_with("m.bir:"));
            }
        }));
    }
};

const Registration<RandomEditTest> randomEditTest;

} // namespace backstep::test

#include "RandomEditTest.moc"
