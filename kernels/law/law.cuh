// What a constitutive law is made of. A law is one struct in `laws/`, built for the host and for the device:
//
//     struct Law {
//         static constexpr const char *NAME;      // The deck's word for it.
//         struct Parameters { declare(keys); Complaint check(); };
//         struct State { declare(variables); };   // Its own history at a point, all doubles; or `NoState`.
//         Law(const Parameters &, const Setting &);
//         Traits traits();
//         derive(value);                          // Names the constants that it has derived, if it has any.
//         Elasticity elasticity(const Point<State> &);
//         Mode initialize(Point<State> &);
//         Mode integrate(Point<State> &, const Voigt &strain, Voigt &plastic_strain, Stiffness *tangent);
//     };
//
// `initialize` makes an initial stress admissible, and sets the state that goes with it. `integrate` takes the point
// to the end of a strain increment. `tangent`, unless it is null, arrives as the elastic stiffness and leaves as the
// consistent one. `plastic_strain` arrives as zero. Tension is positive.
//
// Laws of one NAME are its variants. A material gets the first that has all of its keys.
//
// The structs that cross to Rust have twins in `src/material/`.
#pragma once
#include "tensor.cuh"

// Where on the yield surface a stress lies. The numbers are those of `plastic_state` in the results.
// A return that has FAILED cuts the step. HARDENING is flow short of the strength, so it counts as no plastic point.
enum Mode { ELASTIC, FACE, EDGE, APEX, CUTOFF, FAILED, JOINT, SOFTENING, HARDENING };

// How a stage treats dilation below friction.
enum Flow { DAVIS, ASSOCIATED, NON_ASSOCIATED };

// What a point does with its pore water; see `law/pores.cuh`. Only undrained ground has any of its own.
enum Pores : unsigned char { DRAINED, OPEN, SEALED };

// What a stage and the mesh add to a material's parameters.
struct Setting {
    // The height below which gradients act.
    double datum;
    // What strength is divided by.
    double reduction;
    // The most that a unit of volume weighs. The limiter lets that much pressure pass.
    double weight;
    // The order of size of the material's stresses, for a law that has no scale of its own.
    double stress;
    Flow flow;
    // The vertical axis, and the number of axes.
    unsigned char up, dim;
    // Whether the ground starts from an even stress on every side, and so has that history too.
    bool is_isotropic;
    // Whether a collapse is sought, so that a law that hardens may take its final strength at once.
    bool is_perfect;
    // Whether flow is made associated with the yield surface unchanged, as in a closure. It never is in sealed ground.
    bool is_normal;
    // Whether only a collapse load is wanted, so that nearly incompressible ground may be made compressible.
    bool is_compressible;
    Pores pores;
    // Whether the model is in plane strain.
    bool is_plane;
    // Whether flow keeps the volume, whatever the dilation and the flow rule are.
    bool never_dilates;
};

// A Coulomb line that the strength stays near. It only scales the limiter, and so need not be exact.
struct Envelope {
    // c cos φ at the datum, once the ground has hardened, and its gain for each unit of depth.
    double strength, gradient;
    double sin_friction, sin_dilation;
};

// What the solver must know of a material.
struct Traits {
    // Lamé's constants at the datum.
    double lame, shear;
    // The default ratio of horizontal to vertical stress at rest.
    double k0;
    // The share of its strength that Davis' rule leaves it.
    double davis_share = 1.0;
    Envelope envelope = {};
    bool yields = false;
    bool has_symmetric_tangent = true;
    // Only a material that hardens is given its equivalent plastic strain.
    bool hardens = false;
    // If so, its cells are assembled again in every iteration, and not only while they yield.
    bool stiffness_depends_on_stress = false;
    // Whether its strength grows with pressure, whether it has a tension cut-off, and whether it dilates as it flows.
    bool is_frictional = false, cracks = false, dilates = false;
    // Whether it dilates less than associated flow would, so that the flow rule of a stage matters.
    bool is_non_associated = false;
    // Whether its stress depends so much on the path of strain that the steps must follow each bend of that.
    bool depends_on_path = false;
    // Whether its strength depends on direction.
    bool is_anisotropic = false;
    // Whether its strength can fall as it flows.
    bool softens = false;
};

// Whether an optional key was given.
INLINE bool is_given(double value) { return value < 1e308; }
INLINE double given_or(double value, double fallback) { return is_given(value) ? value : fallback; }

// An integration point.
template <typename State> struct Point {
    Voigt stress;
    double equivalent_plastic_strain, height;
    State state;
};

// Returns a stress to the yield surface under no strain. That initializes a law that has no state.
template <typename Law, typename State> INLINE Mode return_unstrained(const Law &law, Point<State> &point) {
    Voigt plastic_strain = {};
    return law.integrate(point, {}, plastic_strain, nullptr);
}

struct NoState {
    template <typename Variables> void declare(Variables &) {}
};

// One end of the range of a key.
struct Limit {
    enum Kind { NONE, INCLUDED, EXCLUDED } kind = NONE;
    double value = 0.0;
};

// A key of `[material.NAME]`, or with a dot in its name of a table there. The reader of the deck, its schema, `check`
// and the report all follow from this.
struct Key {
    const char *name, *meaning;
    Limit low = {}, high = {};
    // An OPTIONAL number is infinite when it is left out, and an OPTIONAL curve has no rows.
    enum Need { REQUIRED, DEFAULTED, OPTIONAL } need = REQUIRED;
    double fallback = 0.0;
    // What to tell a user whose value is out of range.
    const char *remedy = nullptr;
    // If the value is a `Curve`, this says what the first number of each row is.
    const char *abscissa = nullptr;

    Key &above(double value) { return low = {Limit::EXCLUDED, value}, *this; }
    Key &at_least(double value) { return low = {Limit::INCLUDED, value}, *this; }
    Key &at_most(double value) { return high = {Limit::INCLUDED, value}, *this; }
    Key &below(double value) { return high = {Limit::EXCLUDED, value}, *this; }
    Key &by_default(double value) { return need = DEFAULTED, fallback = value, *this; }
    Key &optional() { return need = OPTIONAL, *this; }
    Key &advise(const char *text) { return remedy = text, *this; }
    Key &against(const char *what) { return abscissa = what, *this; }
};

// Pairs of numbers whose first members rise: up to 16 above zero, and one more that is not.
struct Curve {
    double count;
    double rows[17][2];
};

// What is wrong with a set of parameters, if `text` is not null. Without a remedy it is a warning.
// `text` follows the name of the `key`, or of the material if that is null.
// In it, {friction} stands for the value of that key, and {} for `value`.
struct Complaint {
    const char *key, *text, *remedy;
    double value;
};
