use std::any::Any;
use std::cell::RefCell;
use std::marker::PhantomData;

use crate::Settings;
use crate::bindings::imports::creel::plugin::abort::abort;
use crate::bindings::settings::exports::creel::plugin::settings::Guest;

thread_local! {
    static POLICY: RefCell<Option<Box<dyn Any>>> = const { RefCell::new(None) };
}

/// Holds the one policy of a component, and implements the component's exports with it.
pub struct Instance<P>(PhantomData<P>);

impl<P: Settings> Guest for Instance<P> {
    fn configure(json: String) -> Result<(), String> {
        // Otherwise the host would see a trap, and no message.
        std::panic::set_hook(Box::new(|panic| abort(&panic.to_string())));
        POLICY.set(Some(Box::new(P::from_json(&json)?)));
        Ok(())
    }
}

impl<P: Settings> Instance<P> {
    pub(crate) fn with<T>(call: impl FnOnce(&mut P) -> T) -> T {
        POLICY.with_borrow_mut(|policy| {
            let policy = policy.as_mut().and_then(|policy| policy.downcast_mut());
            call(policy.expect("the host configures a plugin first"))
        })
    }
}
