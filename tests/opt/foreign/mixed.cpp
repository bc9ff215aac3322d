// Classes, exceptions, templates, atomics and vectors, without headers, so that any target can compile it.
struct Guard { Guard(); ~Guard(); };
struct Shape { virtual ~Shape(); virtual long double area(int) const = 0; unsigned bits : 3; };
struct Square : virtual Shape { long double area(int side) const override { return side > 9 ? 81 : side * side; } };
typedef float Lanes __attribute__((ext_vector_type(4)));
enum class Colour : signed char { red, green = -3 };
void risky(Colour, ...);

template <class T, int N> T largest(const T (&all)[N]) {
  T best = all[0];
  for (T each : all) best = each > best ? each : best;
  return best;
}

Shape *make(int Shape::*, Lanes *lanes, int *count, const short (&all)[40]) {
  static Guard once;
  try {
    Guard scoped;
    risky(Colour::green, largest(all));
  } catch (int code) {
    Guard nested;
    risky(Colour::red, code);
  } catch (...) {
    throw;
  }
  lanes[0] = lanes[1] * lanes[2].wzyx;
  __atomic_fetch_add(count, 1, __ATOMIC_ACQ_REL);
  asm volatile("" ::: "memory");
  return [&] { return __builtin_expect(*count, 0) ? new Square : nullptr; }();
}
