"""The trading rules again, in plain Python and from the manual, to check the compiled ledger."""

import math


def volatilities(bars):
    """Each bar's volatility and yearly volatility."""
    closes, times = bars["close"].tolist(), bars.index
    for t in range(len(bars)):
        years = (times[t] - times[0]).total_seconds() / 86400 / 365 / t if t else 1 / 252
        recent = [math.log(closes[i] / closes[i - 1]) for i in range(max(1, t - 59), t + 1)]
        assumed = 0.16 * math.sqrt(years)
        bar = assumed if t < 10 else max(math.hypot(*recent) / math.sqrt(len(recent)), assumed / 10)
        yield bar, bar / math.sqrt(years)


class Reference:
    def __init__(self, rules):
        self.rules, self.costs = rules, rules.costs
        self.cash, self.units, self.target = rules.cash, 0.0, 0.0
        self.loan = self.push = 0.0
        self.barred, self.fills = None, []
        self.margin = 1 / rules.max_leverage if rules.max_leverage else self.costs.margin

    def run(self, bars, targets):
        rules, equities = self.rules, [self.rules.cash]
        rows, times = bars.to_dict("records"), bars.index
        for t, (self.volatility, self.yearly) in enumerate(volatilities(bars.iloc[:-1])):
            now, after = rows[t], rows[t + 1]
            price = after.get("open", now["close"])
            quoted = (after if "open" in after else now).get("spread", 0) / price * 1e4
            self.spread = max(self.costs.spread_bps, quoted if self.costs.file_spread else 0)
            self.check_exits(price, price, price)
            if self.worth(price) <= 1e-4 * equities[-1]:
                self.close(price)
            elif t >= rules.delay:
                self.order(targets[t - rules.delay], price)
            self.finance(
                now["close"], price, (times[t + 1] - times[t]).total_seconds() / 86400 / 365
            )
            ends = [after.get("open", after["close"]), after["close"]]
            low, high = after.get("low", min(ends)), after.get("high", max(ends))
            first = min(max(price, low), high) if "high" in after else after["close"]
            self.check_exits(first, low, high)
            ruined = self.worth(after["close"]) <= 1e-4 * equities[-1]
            if ruined:
                self.close(after["close"])
            equities.append(self.worth(after["close"]))
            if ruined:
                break
            self.push *= 0.5 ** (1 / rules.push_half_life)
            if self.units:
                self.best = max(self.best, high) if self.units > 0 else min(self.best, low)
        return equities + equities[-1:] * (len(bars) - len(equities))

    def worth(self, price):
        return self.cash + self.units * price

    def order(self, target, price):
        rules = self.rules
        if self.barred and target * self.barred > 0 and self.wait > 0:
            self.wait -= 1
            return
        self.barred = None
        wanted = target * (rules.volatility_target / self.yearly if rules.volatility_target else 1)
        if self.margin:
            wanted = math.copysign(min(abs(wanted), 1 / self.margin), wanted)
        equity = self.worth(price)
        if target == self.target and abs(self.units * price / equity - wanted) <= rules.band:
            return
        units = wanted * equity / price
        if self.costs.lot_size:
            units = int(units / self.costs.lot_size) * self.costs.lot_size
        if units * self.units <= 0:
            self.entry = self.best = price
            self.unit = self.volatility if rules.stop_unit == "volatility" else 1
        self.target = target if units else 0.0
        self.loan = 0 if self.costs.derivative else max(0, units * price - equity)
        self.fill(units - self.units, price)

    def fill(self, units, price):
        rules, value = self.rules, abs(units) * price
        cost = value * (self.spread / 2 + self.costs.commission_bps + self.costs.slippage_bps) / 1e4
        if rules.daily_volume:
            daily = self.yearly / math.sqrt(252)
            cost += value * rules.impact * daily * math.sqrt(abs(units) / rules.daily_volume)
            slope = rules.push * daily * price / rules.daily_volume
            cost += units * (math.sqrt(slope) * self.push + slope * units / 2)
            self.push += math.sqrt(slope) * units
        self.cash -= units * price + cost
        self.units += units
        if abs(units) > 1e-9:
            self.fills.append((units, price, cost))

    def close(self, price):
        self.fill(-self.units, price)
        self.target = self.loan = 0.0

    def finance(self, close, price, years):
        costs, rate, value = self.costs, self.rules.cash_rate, self.units * close
        held = self.units * price
        idle = self.worth(price) - (self.margin * abs(held) if costs.derivative else max(held, 0))
        charge = abs(value) * (costs.long_rate if value > 0 else costs.short_rate)
        self.cash -= years * (charge + self.loan * (costs.borrow_rate + rate) - max(idle, 0) * rate)

    def check_exits(self, first, low, high):
        if not self.units:
            return
        rules, side = self.rules, 1 if self.units > 0 else -1
        stops = []
        if rules.stop_loss:
            stops.append(self.entry * (1 - side * rules.stop_loss * self.unit))
        if rules.trailing_stop:
            stops.append(self.best * (1 - side * rules.trailing_stop * self.unit))
        if self.margin and rules.close_out:
            stops.append(self.cash / (rules.close_out * self.margin * abs(self.units) - self.units))
        goal = rules.take_profit and self.entry * (1 + side * rules.take_profit * self.unit)
        worst, best = (low, high) if side > 0 else (high, low)
        hit = [stop for stop in stops if side * worst <= side * stop]
        if any(side * first <= side * stop for stop in stops) or (
            goal and side * first >= side * goal
        ):
            price = first
        elif hit:
            price = max(hit) if side > 0 else min(hit)
        elif goal and side * best >= side * goal:
            price = goal
        else:
            return
        self.barred, self.wait = side, math.inf if rules.cooldown is None else rules.cooldown
        self.close(price)
