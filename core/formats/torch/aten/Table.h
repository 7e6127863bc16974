#pragma once

#include "core/formats/torch/aten/Signature.h"

namespace backstep::aten {

using Lowering = std::function<Symbol(const Arguments& a)>;
/// What the first argument holds once its view holds `written`.
using ViewInverse = Symbol (*)(const Arguments& a, const Symbol& written);

struct Overload {
    Signature signature;
    Lowering lowering;
    std::string family;
    bool mayGiveView = false;
    /// Without one, `writeThrough` follows each element's position through the view.
    ViewInverse inverse = nullptr;
};

/// The operators by name. A call is of the first overload that takes its arguments.
class Table {
public:
    static const Table& instance();

    const std::map<std::string, std::vector<Overload>, std::less<>>& entries() const { return m_entries; }

    /// `names` are synonyms, with spaces between.
    void add(std::string_view names, std::string_view signature, Lowering lowering);
    /// The lowering may clear `Arguments::isView`.
    void addView(std::string_view names, std::string_view signature, Lowering lowering, ViewInverse inverse = nullptr);

private:
    Table();
    void insert(std::string_view names, const Overload& overload);

    std::map<std::string, std::vector<Overload>, std::less<>> m_entries;
    std::string m_family;
};

/// `call`, with the builder's provenance as it is.
Outcome lower(const Builder& builder, const Invocation& invocation);

// The files in table/.
void addActivations(Table& table);
void addArithmetic(Table& table);
void addAttention(Table& table);
void addComparisons(Table& table);
void addComplex(Table& table);
void addConversions(Table& table);
void addConvolutions(Table& table);
void addCreation(Table& table);
void addFourier(Table& table);
void addFunctions(Table& table);
void addIndexing(Table& table);
void addJoining(Table& table);
void addLinearAlgebra(Table& table);
void addLosses(Table& table);
void addNormalizations(Table& table);
void addNorms(Table& table);
void addPooling(Table& table);
void addPythonLists(Table& table);
void addPythonNumbers(Table& table);
void addPythonObjects(Table& table);
void addRandom(Table& table);
void addRecurrent(Table& table);
void addReductions(Table& table);
void addResampling(Table& table);
void addShapes(Table& table);
void addSlicing(Table& table);
void addSorting(Table& table);

} // namespace backstep::aten
