// Mohr-Coulomb with a ubiquitous joint: a plane of one direction at every point, with Coulomb's strength of its own.
//
// The joint's plastic strain is that of a jump w across it. The matrix returns the trial stress that the jump leaves,
// and the jump must be the one that the joint's own return finds from there. Newton's method solves for its three
// parts.
#pragma once
#define VARIANT
#include "laws/mohr_coulomb.cuh"

// Searches a line for where the miss of the jump does no more work along it. The miss has wide plateaus, as where the
// matrix is at its apex, so that a Newton step can be far too short or too long.
struct Search {
    Vec3 compliances, origin, step;
    double first_work, least, low, high, at;

    INLINE double work(Vec3 miss) const {
        return dot({miss[0] * compliances[0], miss[1] * compliances[1], miss[2] * compliances[2]}, step);
    }

    // Takes Newton's step, or the miss itself if that step would do no work.
    INLINE void start(Vec3 newton, Vec3 miss, double size, Vec3 &jump) {
        origin = jump, step = newton;
        if (!(work(miss) > 0.0)) step = miss;
        least = least > 0.0 ? fmin(least, size) : size;
        first_work = work(miss), low = high = 0.0, at = 1.0;
        jump = add_scaled(origin, 1.0, step);
    }

    // Says whether the search goes on, and if so moves the jump.
    INLINE bool goes_on(Vec3 miss, double size, Vec3 &jump) {
        if (at == 0.0 || size < 0.7 * least || fabs(work(miss)) < 0.1 * first_work) return false;
        (work(miss) > 0.0 ? low : high) = at;
        if (high > 0.0 && high - low < 1e-13 * high) return false;
        at = high > 0.0 ? 0.5 * (low + high) : 3.0 * at;
        return jump = add_scaled(origin, at, step), true;
    }
};

struct Jointed {
    static constexpr const char *NAME = MohrCoulomb::NAME;
    using Matrix3 = Array<Vec3, 3>;

    struct Parameters {
        MohrCoulomb::Parameters matrix;
        double dip, direction;
        Friction::Parameters joint;

        template <typename Keys> void declare(Keys &key) {
            matrix.declare(key);
            key(dip, Key{"joint.dip", "The joint's angle from the horizontal, in degrees."}.at_least(-90).at_most(90));
            key(direction,
                Key{"joint.direction", "The bearing that it dips toward, in degrees: 90 is +x, and 0 is +y if z is up."}
                    .at_least(0)
                    .at_most(360)
                    .by_default(90));
            key(joint.cohesion, Key{"joint.cohesion", "The joint's strength at no pressure."}.at_least(0));
            key(joint.friction, Key{"joint.friction", "Its angle of friction, in degrees."}.at_least(0).below(90));
            key(joint.dilation, Key{"joint.dilation", "Its angle of dilation, in degrees; at most its friction."}
                                    .at_least(0)
                                    .by_default(0));
        }

        Complaint check() const {
            if (joint.dilation > joint.friction)
                return {"joint.dilation",
                        "is {joint.dilation}, which is above the joint's friction of {joint.friction}",
                        "lower the dilation to the friction or below"};
            if (joint.cohesion + joint.friction == 0.0)
                return {"joint", "has no strength", "give it cohesion or friction"};
            return matrix.check();
        }
    };
    using State = NoState;

    MohrCoulomb matrix;
    Friction joint;
    double tan_friction, tan_dilation;
    // The strain of a unit jump: along the normal, down the dip, and along the strike. Each also takes a stress to that
    // part of its traction.
    Array<Voigt, 3> jumps;

    Jointed(const Parameters &given, const Setting &setting)
        : matrix(given.matrix, setting), joint(given.joint, setting) {
        tan_friction = joint.sin_friction / joint.cos_friction, tan_dilation = tan(asin(joint.sin_dilation));
        Vec3 up = {}, east = {};
        up[setting.up] = east[setting.up == 0] = 1.0;
        double dip = given.dip * Friction::DEGREE, bearing = given.direction * Friction::DEGREE;
        Vec3 toward = add_scaled(scaled(east, sin(bearing)), setting.dim == 3 ? cos(bearing) : 0.0, cross(up, east));
        Vec3 normal = add_scaled(scaled(up, cos(dip)), sin(dip), toward),
             down = add_scaled(scaled(toward, cos(dip)), -sin(dip), up);
        Vec3 directions[3] = {normal, down, cross(normal, down)};
        for (int k = 0; k < 3; k++)
            for (int i = 0, j = 1; i < 3; i++, j = (j + 1) % 3)
                jumps[k][i] = normal[i] * directions[k][i],
                jumps[k][i + 3] = normal[i] * directions[k][j] + normal[j] * directions[k][i];
    }

    template <typename Value> void derive(Value) const {}

    Traits traits() const {
        Traits traits = matrix.traits(), own = joint.traits(traits);
        traits.davis_share = fmin(traits.davis_share, own.davis_share), traits.is_anisotropic = true;
        traits.has_symmetric_tangent &= own.has_symmetric_tangent, traits.is_non_associated |= own.is_non_associated;
        traits.is_frictional |= own.is_frictional, traits.dilates |= own.dilates;
        return traits;
    }

    INLINE Elasticity elasticity(const Point<State> &point) const { return matrix.elasticity(point); }

    INLINE Mode initialize(Point<State> &point) const { return return_unstrained(*this, point); }

    INLINE Mode integrate(Point<State> &point, const Voigt &strain, Voigt &plastic_strain, Stiffness *tangent) const {
        const Elasticity local = elasticity(point);
        const Voigt trial = local.trial(point.stress, strain);
        // The jump is kept as the traction that it relaxes.
        const Vec3 moduli = {local.lame + 2.0 * local.shear, local.shear, local.shear};
        double scale = size_of(trial) + joint.cohesion;
        Vec3 jump = {};
        Search search = {{1.0 / moduli[0], 1.0 / moduli[1], 1.0 / moduli[2]}};
        Matrix3 slope;
        slip(moduli, traction(trial), jump, slope);
        ROLLED for (int iteration = 0; iteration < 400; iteration++) {
            Voigt opened = {}, flow;
            EACH(k, 3) opened = add_scaled(opened, -jump[k] / moduli[k], jumps[k]);
            Stiffness own = local.stiffness();
            point.stress = trial;
            Mode mode = matrix.integrate(point, opened, flow, &own);
            if (mode == FAILED) return mode;
            Vec3 wanted;
            bool slips = slip(moduli, add_scaled(traction(point.stress), 1.0, jump), wanted, slope);
            Vec3 miss = add_scaled(wanted, -1.0, jump);
            // Column k of `response` is the stress that part k of the jump relaxes.
            Array<Voigt, 3> response = {};
            EACH(k, 3)
                EACH(i, 6)
                    EACH(j, 6) response[k][i] += own[i][j] * jumps[k][j] / moduli[k];
            double size = sqrt(dot(miss, miss));
            bool is_done = !(size > (iteration < 200 ? 1e-13 : 1e-3) * scale);
            if (!is_done && search.goes_on(miss, size, jump)) continue;
            Matrix3 jacobian;
            EACH(k, 3) {
                Vec3 left = scaled(traction(response[k]), -1.0);
                left[k] += 1.0;
                // Where the matrix can take the same flow as the joint, the jump has no one value.
                EACH(i, 3) jacobian[i][k] = (i == k) * (1.0 + 1e-10 + size / scale) - dot(slope[i], left);
            }
            Matrix3 inverse = inverted(jacobian);
            if (is_done) {
                if (iteration >= 200) admit(point.stress);
                if (slips || mode != ELASTIC) plastic_strain = local.plastic_strain(trial, point.stress);
                if (tangent) *tangent = consistent(own, response, inverse, slope);
                return slips ? JOINT : mode;
            }
            search.start({dot(inverse[0], miss), dot(inverse[1], miss), dot(inverse[2], miss)}, miss, size, jump);
        }
        return FAILED;
    }

  private:
    INLINE Vec3 traction(const Voigt &stress) const {
        Vec3 traction = {};
        EACH(k, 3)
            EACH(i, 6) traction[k] += jumps[k][i] * stress[i];
        return traction;
    }

    // The joint's own return. Finds the traction that is `relaxed` from a `trial`, and its `slope` by that.
    INLINE bool slip(Vec3 moduli, Vec3 trial, Vec3 &relaxed, Matrix3 &slope) const {
        double shear = sqrt(trial[1] * trial[1] + trial[2] * trial[2]),
               excess = shear + tan_friction * trial[0] - joint.cohesion;
        relaxed = {}, slope = {};
        if (!(excess > SLACK * (shear + fabs(trial[0]) + joint.cohesion))) return false;
        double opening = moduli[0] * tan_dilation / moduli[1], gain = 1.0 / (1.0 + tan_friction * opening),
               slid = gain * excess;
        if (slid >= shear && tan_friction > 0.0) {
            relaxed = {trial[0] - joint.cohesion / tan_friction, trial[1], trial[2]};
            EACH(k, 3) slope[k][k] = 1.0;
            return true;
        }
        Vec3 flow = {opening, trial[1] / shear, trial[2] / shear}, normal = {tan_friction, flow[1], flow[2]},
             across = {0.0, -flow[2], flow[1]};
        relaxed = scaled(flow, slid);
        EACH(k, 3) slope[k] = add_scaled(scaled(normal, gain * flow[k]), slid / shear * across[k], across);
        return true;
    }

    // Where neither flow is associated, the two returns may have no common answer. One that has come close has its
    // deviator shortened until the joint holds it.
    INLINE void admit(Voigt &stress) const {
        double mean = fmin(third_of_trace(stress), joint.cohesion / tan_friction);
        Vec3 own = traction(stress);
        double used = sqrt(own[1] * own[1] + own[2] * own[2]) + tan_friction * (own[0] - mean);
        double kept = used > joint.cohesion - tan_friction * mean ? (joint.cohesion - tan_friction * mean) / used : 1.0;
        EACH(k, 6) stress[k] = kept * stress[k] + (k < 3 ? (1.0 - kept) * mean : 0.0);
    }

    static INLINE Matrix3 inverted(const Matrix3 &rows) {
        Matrix3 columns = {cross(rows[1], rows[2]), cross(rows[2], rows[0]), cross(rows[0], rows[1])}, inverse;
        double scale = 1.0 / dot(rows[0], columns[0]);
        EACH(i, 3)
            EACH(k, 3) inverse[i][k] = scale * columns[k][i];
        return inverse;
    }

    // Takes from the matrix's `own` tangent what the change of the jump relaxes.
    INLINE Stiffness consistent(Stiffness own, const Array<Voigt, 3> &response, const Matrix3 &inverse,
                                const Matrix3 &slope) const {
        EACH(j, 6) {
            Voigt column;
            EACH(i, 6) column[i] = own[i][j];
            Vec3 pull = traction(column), wanted = {dot(slope[0], pull), dot(slope[1], pull), dot(slope[2], pull)};
            EACH(k, 3)
                EACH(i, 6) own[i][j] -= response[k][i] * dot(inverse[k], wanted);
        }
        return own;
    }
};

using Law = Jointed;
