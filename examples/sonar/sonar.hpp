// A beamformer for a line of 16 hydrophones. One token is a whole ping.

#ifndef SONAR_HPP
#define SONAR_HPP

#include <array>
#include <complex>
#include <forsyde.hpp>

constexpr int kPhones = 16, kRanges = 512;

/// What the hydrophones hear at one range.
using Snapshot = std::array<std::complex<float>, kPhones>;
using Ping = std::array<Snapshot, kRanges>;

struct Echo {
  float power;
  int beam;
};
using Echoes = std::array<Echo, kRanges>;

inline std::ostream &operator<<(std::ostream &os, const Echo &echo) {
  return os << "beam " << echo.beam << ", power " << echo.power;
}

/// cos(2 pi k / 16)
constexpr float kCosine[kPhones] = {
    1,  0.92387953f,  0.70710678f,  0.38268343f,
    0,  -0.38268343f, -0.70710678f, -0.92387953f,
    -1, -0.92387953f, -0.70710678f, -0.38268343f,
    0,  0.38268343f,  0.70710678f,  0.92387953f};

/// exp(2 pi i k / 16)
inline std::complex<float> turn(int k) {
  return {kCosine[k % kPhones], kCosine[(k + 12) % kPhones]};
}

/// A Hamming window, against side lobes.
inline void taper_func(Snapshot &out, const Snapshot &in) {
  for (int phone = 0; phone < kPhones; ++phone)
    out[phone] = in[phone] * (0.54f - 0.46f * kCosine[phone]);
}

/// The power that comes from each direction.
inline void steer_func(std::array<float, kPhones> &out, const Snapshot &in) {
  for (int beam = 0; beam < kPhones; ++beam) {
    float re = 0, im = 0;
    for (int phone = 0; phone < kPhones; ++phone) {
      std::complex<float> x = in[phone], w = turn(beam * phone);
      re += x.real() * w.real() + x.imag() * w.imag();
      im += x.imag() * w.real() - x.real() * w.imag();
    }
    out[beam] = re * re + im * im;
  }
}

inline void pick_func(Echo &out, const std::array<float, kPhones> &in) {
  out = {in[0], 0};
  for (int beam = 1; beam < kPhones; ++beam)
    if (in[beam] > out.power)
      out = {in[beam], beam};
}

inline void loudest_func(Echo &out, const Echo &best, const Echo &next) {
  out = next.power > best.power ? next : best;
}

SC_MODULE(sonar) {
  ForSyDe::SY::in_port<Ping> ping{"ping"};
  ForSyDe::SY::out_port<Echoes> echoes{"echoes"};
  ForSyDe::SY::out_port<Echo> target{"target"};

  ForSyDe::SY::signal<Ping> tapered;
  ForSyDe::SY::signal<std::array<std::array<float, kPhones>, kRanges>> beams;
  ForSyDe::SY::signal<Echoes> picked;

  SC_CTOR(sonar) {
    using namespace ForSyDe::SY;
    make_sdpmap("taper1", taper_func, tapered, ping);
    make_sdpmap("steer1", steer_func, beams, tapered);
    make_sdpmap("pick1", pick_func, picked, beams)->oport1(echoes);
    make_sdpreduce("loudest1", loudest_func, target, picked);
  }
};

#endif
