use std::collections::BTreeMap;

use prometheus::TextEncoder;
use prometheus::proto::{Counter, Gauge, LabelPair, Metric, MetricFamily, MetricType};

/// One scrape's metrics. No two samples of a family may have the same label values.
#[derive(Clone, Default)]
pub struct Page(BTreeMap<String, MetricFamily>);

impl Page {
    pub fn gauge(&mut self, name: &str, help: &str, value: impl Into<f64>) {
        self.gauges(name, help, [], [([""; 0], value.into())]);
    }

    pub fn gauges<const N: usize>(
        &mut self,
        name: &str,
        help: &str,
        labels: [&str; N],
        samples: impl IntoIterator<Item = ([impl Into<String>; N], f64)>,
    ) {
        add_samples(self.declare(name, help, MetricType::GAUGE), labels, samples);
    }

    pub fn counters<const N: usize>(
        &mut self,
        name: &str,
        help: &str,
        labels: [&str; N],
        samples: impl IntoIterator<Item = ([impl Into<String>; N], f64)>,
    ) {
        add_samples(self.declare(name, help, MetricType::COUNTER), labels, samples);
    }

    pub(super) fn declare(
        &mut self,
        name: &str,
        help: &str,
        kind: MetricType,
    ) -> &mut MetricFamily {
        let family = self.0.entry(name.into()).or_default();
        family.set_name(name.into());
        family.set_help(help.into());
        family.set_field_type(kind);
        family
    }

    pub(super) fn include(&mut self, families: Vec<MetricFamily>) {
        self.0.extend(families.into_iter().map(|family| (family.name().into(), family)));
    }

    /// A family with no sample yet is still named, so that a reader learns of all there can be.
    pub fn into_text(self) -> String {
        let mut text = String::new();
        for (name, family) in self.0 {
            if family.get_metric().is_empty() {
                let kind = format!("{:?}", family.get_field_type()).to_lowercase();
                text += &format!("# HELP {name} {}\n# TYPE {name} {kind}\n", family.help());
            } else {
                TextEncoder.encode_utf8(&[family], &mut text).expect("it has a name and samples");
            }
        }
        text
    }
}

fn add_samples<const N: usize>(
    family: &mut MetricFamily,
    labels: [&str; N],
    samples: impl IntoIterator<Item = ([impl Into<String>; N], f64)>,
) {
    for (values, value) in samples {
        // The family's type says which of the two is printed.
        let (mut gauge, mut counter) = (Gauge::default(), Counter::default());
        gauge.set_value(value);
        counter.set_value(value);
        let mut metric = labelled(labels, values);
        metric.set_gauge(gauge);
        metric.set_counter(counter);
        family.mut_metric().push(metric);
    }
}

fn labelled<const N: usize>(names: [&str; N], values: [impl Into<String>; N]) -> Metric {
    let pairs = names.into_iter().zip(values).map(|(name, value)| {
        let mut pair = LabelPair::default();
        pair.set_name(name.into());
        pair.set_value(value.into());
        pair
    });
    Metric::from_label(pairs.collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_label_stays_text_and_a_family_without_samples_is_named() {
        let mut page = Page::default();
        page.gauges("a", "Some.", ["queue"], [(["x\"} 9\nb{c=\"\\"], 1.0)]);
        page.counters("b_total", "None.", ["queue"], [([""], 0.0); 0]);
        let expected = [
            "# HELP a Some.",
            "# TYPE a gauge",
            r#"a{queue="x\"} 9\nb{c=\"\\"} 1"#,
            "# HELP b_total None.",
            "# TYPE b_total counter",
        ];
        assert_eq!(page.into_text().lines().collect::<Vec<_>>(), expected);
    }
}
