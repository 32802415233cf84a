//! The interface `scheduling`, as the canonical ABI lays it out for a core module.

use creel_policy::scheduling::Row;
use wasmtime::{Instance, Store, TypedFunc, WasmParams};

use super::{Question, wit};
use crate::direct::{Heap, Interface, MARK, Query, Span};
use crate::limits::MAX_ROWS;
use crate::sandbox::State;

type Describe = TypedFunc<(u32, u32), ()>;

pub(crate) struct Direct {
    heap: Heap,
    /// The address of a list that is filled again for each call of `keys`.
    standing_rows: u32,
    get_interests: Query<()>,
    describe_queues: Describe,
    describe_apps: Describe,
    describe_nodes: Describe,
    keys: Query<(f64, u32, u32)>,
    score_nodes: Query<(f64, u32, u32, u32, u32)>,
    score_victims: Query<(f64, u32, u32, u32)>,
}

impl Direct {
    pub(super) fn bind(store: &mut Store<State>, instance: &Instance) -> wasmtime::Result<Self> {
        let heap = Heap::of(store, instance)?;
        let make_list = instance.get_typed_func(&mut *store, MARK)?;
        let standing_rows = make_list.call(&mut *store, (MAX_ROWS * Row::WIDTH) as u32)?;
        let mut interface = Interface { store, instance, name: "scheduling" };
        Ok(Self {
            heap,
            standing_rows,
            get_interests: interface.query("get-interests")?,
            describe_queues: interface.function("describe-queues")?,
            describe_apps: interface.function("describe-apps")?,
            describe_nodes: interface.function("describe-nodes")?,
            keys: interface.query("keys")?,
            score_nodes: interface.query("score-nodes")?,
            score_victims: interface.query("score-victims")?,
        })
    }

    pub(super) fn interests(&self, store: &mut Store<State>) -> wasmtime::Result<wit::Interests> {
        self.get_interests.call(store, &self.heap, (), |memory, reply| {
            let [flags, _, has_period, _, low, high] = memory.words(reply)?;
            let [reads_apps, scores_nodes, scores_victims, _] =
                flags.to_le_bytes().map(|it| it != 0);
            let period = u64::from(high) << 32 | u64::from(low);
            let rekey_every_ms = (has_period as u8 != 0).then_some(period);
            Ok(wit::Interests { reads_apps, scores_nodes, scores_victims, rekey_every_ms })
        })
    }

    pub(super) fn describe_queues(
        &self,
        store: &mut Store<State>,
        queues: &[wit::QueueFacts],
    ) -> wasmtime::Result<()> {
        self.describe(store, &self.describe_queues, 4, queues, |store, queue| {
            let (has_parent, parent) = (queue.parent.is_some(), queue.parent.unwrap_or(0));
            let [path, path_len] = self.heap.put_text(store, &queue.path)?;
            let bytes =
                [queue.leaf.into(), queue.ordering as u8, queue.size_based_weight.into(), 0];
            Ok([queue.id, has_parent.into(), parent, path, path_len, u32::from_le_bytes(bytes)])
        })
    }

    pub(super) fn describe_apps(
        &self,
        store: &mut Store<State>,
        apps: &[wit::AppFacts],
    ) -> wasmtime::Result<()> {
        self.describe(store, &self.describe_apps, 8, apps, |store, app| {
            let mut text = |text: &String| self.heap.put_text(&mut *store, text);
            let (id, name, user) = (text(&app.application_id)?, text(&app.name)?, text(&app.user)?);
            let tags = app.tags.iter().map(text).collect::<Result<Vec<_>, _>>()?;
            let tags = self.heap.put_records(store, 4, &tags)?;
            let number = |it: f64| [it.to_bits() as u32, (it.to_bits() >> 32) as u32];
            let pairs = [
                [app.id, app.queue],
                id,
                name,
                user,
                tags,
                [app.priority.cast_unsigned(), 0],
                number(app.submitted),
                [app.deadline.is_some().into(), 0],
                number(app.deadline.unwrap_or(0.0)),
            ];
            Ok(<[u32; 18]>::try_from(pairs.as_flattened())?)
        })
    }

    pub(super) fn describe_nodes(
        &self,
        store: &mut Store<State>,
        nodes: &[wit::NodeFacts],
    ) -> wasmtime::Result<()> {
        self.describe(store, &self.describe_nodes, 4, nodes, |store, node| {
            let mut text = |text: &String| self.heap.put_text(&mut *store, text);
            let ([host, host_len], [rack, rack_len]) = (text(&node.host)?, text(&node.rack)?);
            let [label, label_len] = node.label.as_ref().map(text).transpose()?.unwrap_or_default();
            Ok([
                node.id,
                host,
                host_len,
                rack,
                rack_len,
                node.label.is_some().into(),
                label,
                label_len,
            ])
        })
    }

    fn describe<Facts, const WORDS: usize>(
        &self,
        store: &mut Store<State>,
        export: &Describe,
        alignment: u32,
        facts: &[Facts],
        lay_out: impl Fn(&mut Store<State>, &Facts) -> wasmtime::Result<[u32; WORDS]>,
    ) -> wasmtime::Result<()> {
        let records = facts.iter().map(|it| lay_out(store, it)).collect::<Result<Vec<_>, _>>()?;
        let [address, len] = self.heap.put_records(store, alignment, &records)?;
        export.call(store, (address, len))
    }

    /// Appends the reply to `answers`.
    #[inline]
    pub(super) fn ask<const WIDTH: usize>(
        &self,
        store: &mut Store<State>,
        question: Question,
        rows: impl ExactSizeIterator<Item = [f64; WIDTH]>,
        answers: &mut Vec<f64>,
    ) -> wasmtime::Result<()> {
        let [rows, len] = match question {
            Question::Keys { .. } => self.heap.write_rows(store, self.standing_rows, rows)?,
            _ => self.heap.put_rows(store, rows)?,
        };
        match question {
            Question::Keys { now } => self.answer(store, &self.keys, (now, rows, len), answers),
            Question::Nodes { now, ask } => {
                let [ask, ask_len] = self.heap.put_rows(store, [ask.columns()].into_iter())?;
                self.answer(store, &self.score_nodes, (now, ask, ask_len, rows, len), answers)
            }
            Question::Victims { now, queue } => {
                self.answer(store, &self.score_victims, (now, queue, rows, len), answers)
            }
        }
    }

    #[inline]
    fn answer<P: WasmParams>(
        &self,
        store: &mut Store<State>,
        export: &Query<P>,
        arguments: P,
        answers: &mut Vec<f64>,
    ) -> wasmtime::Result<()> {
        export.call(store, &self.heap, arguments, |memory, reply| {
            let span: Span = memory.words(reply)?;
            answers.extend(memory.numbers(span)?);
            Ok(())
        })
    }
}
