#include "core/formats/torch/script/Importer.h"

#include "core/formats/torch/script/Autograd.h"
#include "core/formats/torch/script/Evaluator.h"
#include "core/formats/torch/script/ModuleState.h"
#include "core/formats/torch/script/Signature.h"
#include "core/formats/torch/script/Tidy.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <charconv>

namespace backstep::script {
namespace {

const Function& entryPointOf(Library& library, const std::string& className, const std::string& method)
{
    const Class* type = library.findClass(className);
    for (const char* hooks : {"__forward_pre_hooks__", "__forward_hooks__"}) {
        if (method == "forward" && type->constants.contains(hooks))
            fail("forward hooks on the model itself are not supported; put it inside another module, and save that");
    }
    // The first of several overloads is the one for plain tensors.
    for (const std::string& name : {method, method + "__0"}) {
        if (type->methods.contains(name))
            return type->methods.at(name);
    }
    std::vector<std::string> names;
    for (const auto& entry : type->methods)
        names.push_back(entry.first);
    if (names.empty())
        fail("the model has no method `{}`, nor any other", method);
    fail("the model has no method `{}`; --method takes: {}", method, fmt::join(names, ", "));
}

class ScriptImport {
public:
    explicit ScriptImport(const torch::Archive* archive) : m_archive(archive), m_library(archive)
    {
        m_context.openInput = [this](const std::string& name, const Expression& type) {
            return name.starts_with("CONSTANTS.c") ? constant(name) : m_signature.addLateArgument(name, type);
        };
    }

    std::unique_ptr<Graph> fromArchive(const std::string& method)
    {
        const torch::Pickle module = m_archive->readPickle("data");
        if (module.root().kind != torch::Pickled::Kind::Object)
            fail("the archive holds {} in place of a module", module.root().describe());
        m_constants = m_archive->readPickle("constants");
        const Symbol self = m_state.loadModule(module.root());
        return run(entryPointOf(m_library, module.root().text, method), {self});
    }

    std::unique_ptr<Graph> fromPrintedIr(std::string_view text)
    {
        SourceMap origins;
        const Function function = parsePrintedIr(text, origins);
        const bool isMethod =
            !function.parameters.empty() && function.parameters[0].type.text.starts_with("__torch__.");
        return run(function,
                   isMethod ? Symbols{m_signature.addLateArgument({}, function.parameters[0].type)} : Symbols());
    }

private:
    Symbol constant(std::string_view name)
    {
        const std::string_view digits = name.substr(name.rfind('c') + 1);
        std::size_t index = std::string_view::npos;
        std::from_chars(digits.begin(), digits.end(), index);
        if (!m_constants || index >= m_constants->root().items.size())
            fail("the archive lacks {}", name);
        return m_state.loadConstant(*m_constants->root().items[index], fmt::format("constant.{}", index));
    }

    std::unique_ptr<Graph> run(const Function& function, Symbols arguments)
    {
        while (arguments.size() < function.parameters.size()) {
            const Parameter& parameter = function.parameters[arguments.size()];
            std::string name = parameter.name.starts_with('%') ? pythonName(parameter.name, {}) : parameter.name;
            if (name.empty())
                name = "input" + parameter.name.substr(1);
            std::optional<Symbol> fallback;
            if (parameter.fallback)
                fallback = m_evaluator.evaluateAlone(*parameter.fallback);
            arguments.push_back(m_signature.addArgument(name, parameter.type, fallback));
        }
        try {
            m_signature.addResult(m_evaluator.invoke(function, std::move(arguments)));
            m_state.appendUpdates();
        } catch (const Raised&) {
            // It always raises, so there is no result, but what comes before can be stepped through.
            m_graph->root()->registerOutput(
                m_graph->root()->append(op::Constant, {}, {{"value", Tensor::scalar(0.0F)}})->output());
        }
        tidy();
        return std::move(m_graph);
    }

    void tidy()
    {
        removeDeadNodes(*m_graph);
        expandAutogradCalls(*m_graph, m_context.names);
        simplifyBranches(*m_graph);
        removeDeadNodes(*m_graph);
        m_state.removeUnused();
        outlineModuleCalls(*m_graph, m_evaluator.moduleCalls(), m_context.names);
        m_context.names.apply(*m_graph);

        const std::map<std::string, std::string> files = m_library.originalFiles();
        forEachNode(*m_graph->root(), [&](const Node& node) {
            const std::string& file = node.provenance().file;
            if (files.contains(file) && !m_graph->sources().contains(file))
                m_graph->setSource(file, files.at(file));
        });
    }

    const torch::Archive* m_archive;
    std::unique_ptr<Graph> m_graph = std::make_unique<Graph>();
    Library m_library;
    Context m_context{*m_graph, m_library};
    Evaluator m_evaluator{m_context};
    ModuleState m_state{m_context};
    Signature m_signature{m_context};
    std::optional<torch::Pickle> m_constants;
};

std::unique_ptr<Graph> withPlainErrors(const std::function<std::unique_ptr<Graph>()>& read)
{
    try {
        return read();
    } catch (const Exhausted& limit) {
        fail("{}", limit.what());
    } catch (const std::out_of_range&) {
        fail("its code is damaged: a call or a block has too few values");
    }
}

} // namespace

std::unique_ptr<Graph> importArchive(const torch::Archive& archive, const std::string& method)
{
    return withPlainErrors([&] { return ScriptImport(&archive).fromArchive(method.empty() ? "forward" : method); });
}

std::unique_ptr<Graph> importPrintedIr(std::string_view text)
{
    return withPlainErrors([&] { return ScriptImport(nullptr).fromPrintedIr(text); });
}

} // namespace backstep::script
